name: block_sparse_attention
doc: >
  Causal attention of each query to the blocks of keys that it lists for each key head, as from
  select_blocks. A negative block lists none. The last query lines up with the last key. A scale of 0
  means 1 / sqrt(d).
inputs:
  q: T[b, (g, r), i, d]
  k: T[b, g, j, d]
  v: T[b, g, j, e]
  blocks: i32[b, g, i, n]
scalars:
  scale: 0.0
  block_size: 64
outputs:
  y: T[b, (g, r), i, e]
axes:
  slot: block_size
require:
  - block_size >= 1
compute: |
  token = cast(blocks, i64) * block_size + slot
  score = dot(q, k.at(j=token, outside=0), over=d) * (rsqrt(size(d)) if scale == 0 else scale)
  seen = 0 <= token and token <= i + (size(j) - size(i))
  y = attend(score, v.at(j=token, outside=0), over=(n, slot), mask=seen)
reference: |
  y = np.zeros(q.shape[:3] + v.shape[3:])
  for seq, head, query in np.ndindex(q.shape[:3]):
      group = head // (q.shape[1] // k.shape[1])
      tokens = np.add.outer(blocks[seq, group, query] * block_size, np.arange(block_size)).ravel()
      at = seq, group, tokens[(tokens >= 0) & (tokens <= query + k.shape[2] - q.shape[2])]
      p = np.exp(k[at] @ q[seq, head, query] * (scale or q.shape[3] ** -0.5))
      y[seq, head, query] = p / p.sum() @ v[at]
test:
  sizes: {b: [1, 2], g: [1, 2], r: [1, 3], i: [1, 4], j: [1, 70], n: [1, 4], d: [8, 24], e: [8, 16]}
  ranges:
    blocks: [-1, 6]
    scale: [0.05, 0.4]
    block_size: [1, 20]
