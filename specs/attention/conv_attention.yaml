name: conv_attention
doc: >
  Causal attention whose scores are first convolved, each head's with its own weight: over the last u
  queries, and over w keys around each key. Scores of the future count as 0 there. The scores are
  stored. A scale of 0 means 1 / sqrt(d).
inputs:
  q: T[b, h, i, d]
  k: T[b, h, j, d]
  v: T[b, h, j, e]
  weight: T[h, u, w]
scalars:
  scale: 0.0
outputs:
  y: T[b, h, i, e]
compute: |
  seen = j <= i + (size(j) - size(i))
  plain = where(seen, dot(q, k, over=d) * (rsqrt(size(d)) if scale == 0 else scale), 0)
  around = plain.at(i=i + u - (size(u) - 1), j=j + w - size(w) // 2, outside=0)
  y = attend(sum(weight * around, over=(u, w)), v, over=j, mask=seen)
reference: |
  (queries, keys), (rows, columns) = (q.shape[2], k.shape[2]), weight.shape[1:]
  plain = np.tril(q @ k.swapaxes(2, 3) * (scale or q.shape[3] ** -0.5), keys - queries)
  padded = np.pad(plain, [(0, 0), (0, 0), (rows - 1, 0), (columns // 2, columns)])
  score = np.zeros_like(plain)
  for a, c in np.ndindex(rows, columns):
      score += weight[:, a, c, None, None] * padded[:, :, a : a + queries, c : c + keys]
  p = np.tril(np.exp(score), keys - queries)
  total = p.sum(3, keepdims=True)
  y = p @ v / np.where(total > 0, total, 1)
test:
  sizes: {b: [1, 2], h: [1, 2], i: [1, 5, 33], j: [1, 7, 40], d: [8, 24], e: [8, 16], u: [1, 3], w: [1, 4]}
  ranges:
    scale: [0.05, 0.3]
    weight: [-0.5, 0.5]
