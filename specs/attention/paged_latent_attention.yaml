name: paged_latent_attention
doc: >
  Causal latent_attention of each sequence's last i tokens to its first `lengths`, which are in the
  pages that block_table lists. Entries and slots past a sequence's end may hold anything.
dtypes:
  T: [f16, bf16, f32]
inputs:
  q: T[b, i, h, c]
  q_rope: T[b, i, h, d]
  latent: T[page, slot, c]
  k_rope: T[page, slot, d]
  block_table: i32[b, p]
  lengths: i32[b]
scalars:
  scale: 0.0
outputs:
  y: T[b, i, h, c]
compute: |
  factor = rsqrt(size(c) + size(d)) if scale == 0 else scale
  owned = where(p * size(slot) < lengths, block_table, 0)
  cached = latent.at(page=owned)
  score = (dot(q, cached, over=c) + dot(q_rope, k_rope.at(page=owned), over=d)) * factor
  y = attend(score, cached, over=(p, slot), mask=p * size(slot) + slot <= i + lengths - size(i))
reference: |
  y = np.zeros_like(q)
  for seq, query in np.ndindex(q.shape[:2]):
      entry, offset = np.divmod(np.arange(lengths[seq] - q.shape[1] + query + 1), latent.shape[1])
      at = block_table[seq, entry], offset
      score = q[seq, query] @ latent[at].T + q_rope[seq, query] @ k_rope[at].T
      p = np.exp(score * (scale or (q.shape[3] + q_rope.shape[3]) ** -0.5))
      y[seq, query] = p / p.sum(1, keepdims=True) @ latent[at]
test:
  sizes: {b: [1, 2], i: [1, 3], h: [1, 5], c: [16, 32], d: [8, 16], page: [2, 9], slot: [1, 16], p: [1, 5]}
  ranges:
    scale: [0.05, 0.3]
    block_table: [1, size(page)]
    lengths: [0, size(p) * size(slot) + 1]
  prepare: |
    latent[0] = k_rope[0] = np.nan
    block_table[np.arange(block_table.shape[1]) * latent.shape[1] >= lengths[:, None]] = -1
