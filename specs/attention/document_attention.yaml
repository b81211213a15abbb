name: document_attention
doc: >
  Attention among the tokens that have the same document number. A scale of 0 means 1 / sqrt(d).
inputs:
  q: T[b, (g, r), i, d]
  k: T[b, g, j, d]
  v: T[b, g, j, e]
  documents: i32[b, j]
scalars:
  scale: 0.0
constants:
  causal: false
outputs:
  y: T[b, (g, r), i, e]
axes:
  i: size(j)
compute: |
  score = dot(q, k, over=d) * (rsqrt(size(d)) if scale == 0 else scale)
  y = attend(score, v, over=j, mask=documents.at(j=i) == documents and (not causal or j <= i))
reference: |
  share = q.shape[1] // k.shape[1]
  score = q @ np.repeat(k, share, 1).swapaxes(2, 3) * (scale or q.shape[3] ** -0.5)
  p = np.exp(score) * (documents[:, None, :, None] == documents[:, None, None, :])
  p = np.tril(p) if causal else p
  total = p.sum(3, keepdims=True)
  y = p @ np.repeat(v, share, 1) / np.where(total > 0, total, 1)
test:
  sizes: {b: [1, 2], g: [1, 2], r: [1, 3], j: [1, 7, 70], d: [8, 24], e: [8, 16]}
  ranges:
    scale: [0.05, 0.4]
    documents: [0, 3]
