name: ragged_attention
doc: >
  Attention within each of several sequences that lie end to end. The offsets, which ascend from 0,
  say where each starts, and last where the final one ends; a query past that gives 0. When causal, a
  sequence's last query lines up with its last key. A scale of 0 means 1 / sqrt(d).
inputs:
  q: T[i, (g, r), d]
  k: T[j, g, d]
  v: T[j, g, e]
  q_offsets: i32[s]
  k_offsets: i32[s]
scalars:
  scale: 0.0
constants:
  causal: false
outputs:
  y: T[i, (g, r), e]
compute: |
  following = sum(q_offsets <= i, over=s)
  first = k_offsets.at(s=following - 1, outside=0)
  end = k_offsets.at(s=following, outside=0)
  own = i + end - q_offsets.at(s=following, outside=0)
  score = dot(q, k, over=d) * (rsqrt(size(d)) if scale == 0 else scale)
  y = attend(score, v, over=j, mask=first <= j and j < end and (not causal or j <= own))
reference: |
  y = np.zeros(q.shape[:2] + v.shape[2:])
  for n, head in np.ndindex(len(q_offsets) - 1, q.shape[1]):
      rows, keys = slice(*q_offsets[n : n + 2]), (slice(*k_offsets[n : n + 2]), head // (q.shape[1] // k.shape[1]))
      p = np.exp(q[rows, head] @ k[keys].T * (scale or q.shape[2] ** -0.5))
      p = np.tril(p, p.shape[1] - p.shape[0]) if causal else p
      total = p.sum(1, keepdims=True)
      y[rows, head] = p @ v[keys] / np.where(total > 0, total, 1)
test:
  sizes: {g: [1, 2], r: [1, 3], i: [1, 5, 40], j: [1, 7, 70], d: [8, 24], e: [8, 16], s: [2, 5]}
  ranges:
    q_offsets: [0, size(i) + 1]
    k_offsets: [0, size(j) + 1]
    scale: [0.05, 0.4]
  prepare: |
    for offsets in (q_offsets, k_offsets):
        offsets[:1] = 0
        offsets.sort()
