name: paged_attention
doc: >
  Causal attention of each sequence's last i tokens to its first `lengths`, which are in the pages
  that block_table lists. Keys and values are the caches times k_scale and v_scale. scale, window and
  softcap are as in attention. Entries and slots past a sequence's end, or before every query's
  window, may hold anything.
dtypes:
  T: [f16, bf16, f32]
  C: [f8e4m3, f8e5m2, f16, bf16, f32]
inputs:
  q: T[b, i, (g, r), d]
  k_cache: C[page, slot, g, d]
  v_cache: C[page, slot, g, e]
  block_table: i32[b, p]
  lengths: i32[b]
scalars:
  scale: 0.0
  k_scale: 1.0
  v_scale: 1.0
constants:
  window: 0
  softcap: 0.0
outputs:
  y: T[b, i, (g, r), e]
require:
  - window >= 0 and softcap >= 0
compute: |
  width = minimum(window, size(p) * size(slot) + size(i))
  is_recent = window == 0 or (p + 1) * size(slot) + size(i) + width - 1 > lengths
  owned = where(p * size(slot) < lengths and is_recent, block_table, 0)
  factor = (rsqrt(size(d)) if scale == 0 else scale) * k_scale
  cap = softcap if softcap > 0 else 1
  product = dot(q, k_cache.at(page=owned), over=d)
  score = (tanh(product * (factor / cap)) if softcap > 0 else product) * (cap if softcap > 0 else factor)
  token = p * size(slot) + slot
  own = i + lengths - size(i)
  seen = token <= own and (window == 0 or own - width < token)
  y = attend(score, v_cache.at(page=owned), over=(p, slot), mask=seen) * v_scale
reference: |
  y = np.zeros(q.shape[:3] + v_cache.shape[3:])
  for seq, query, head in np.ndindex(q.shape[:3]):
      end = max(lengths[seq] - q.shape[1] + query + 1, 0)
      entry, offset = np.divmod(np.arange(max(end - window, 0) if window else 0, end), k_cache.shape[1])
      at = block_table[seq, entry], offset, head // (q.shape[2] // k_cache.shape[2])
      score = k_cache[at] @ q[seq, query, head] * k_scale * (scale or q.shape[3] ** -0.5)
      p = np.exp(softcap * np.tanh(score / softcap) if softcap else score)
      y[seq, query, head] = p / p.sum() @ v_cache[at] * v_scale
test:
  sizes: {b: [1, 3], i: [1, 3], g: [1, 2], r: [1, 4], d: [16, 32], e: [16], page: [2, 9], slot: [1, 16], p: [1, 5]}
  ranges:
    block_table: [1, size(page)]
    lengths: [0, size(p) * size(slot) + 1]
    scale: [0.05, 0.3]
    k_scale: [0.5, 1.5]
    window: [0, 9]
    softcap: [0, 4]
  prepare: |
    k_cache[0] = v_cache[0] = np.nan
    block_table[np.arange(block_table.shape[1]) * k_cache.shape[1] >= lengths[:, None]] = -1
