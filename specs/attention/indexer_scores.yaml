name: indexer_scores
doc: >
  How much each query wants each key, for choosing the keys of sparse attention: the weighted sum
  over heads of relu(q . k). It is -inf for keys in the future; the last query lines up with the last key.
dtypes:
  T: [f8e4m3, f16, bf16, f32]
inputs:
  q: T[b, i, h, d]
  k: T[b, j, d]
  weights: f32[b, i, h]
outputs:
  y: f32[b, i, j]
compute: |
  wanted = sum(weights * maximum(dot(q, k, over=d), 0), over=h)
  y = where(j <= i + (size(j) - size(i)), wanted, -inf)
reference: |
  wanted = np.einsum("bih,bihj->bij", weights, np.maximum(np.einsum("bihd,bjd->bihj", q, k), 0))
  y = np.where(np.tri(*wanted.shape[1:], k.shape[1] - q.shape[1], dtype=bool), wanted, -np.inf)
test:
  sizes: {b: [1, 2], i: [1, 5], h: [1, 4], j: [1, 7, 70], d: [16, 32]}
