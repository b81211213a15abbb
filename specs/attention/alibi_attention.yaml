name: alibi_attention
doc: >
  Attention in which a score falls by its head's slope for each step from the query to the key. The
  last query lines up with the last key. A scale of 0 means 1 / sqrt(d).
inputs:
  q: T[b, (g, r), i, d]
  k: T[b, g, j, d]
  v: T[b, g, j, e]
  slopes: f32[(g, r)]
scalars:
  scale: 0.0
constants:
  causal: false
outputs:
  y: T[b, (g, r), i, e]
compute: |
  score = dot(q, k, over=d) * (rsqrt(size(d)) if scale == 0 else scale)
  own = i + (size(j) - size(i))
  # As floats, each position is converted once and not for every pair.
  distance = abs(1.0 * own - 1.0 * j)
  y = attend(score - slopes * distance, v, over=j, mask=not causal or j <= own)
reference: |
  share = q.shape[1] // k.shape[1]
  score = q @ np.repeat(k, share, 1).swapaxes(2, 3) * (scale or q.shape[3] ** -0.5)
  back = np.subtract.outer(np.arange(-q.shape[2], 0), np.arange(-k.shape[2], 0))
  score = score - slopes[:, None, None] * np.abs(back)
  p = np.exp(score) * ((back >= 0) | (not causal))
  total = p.sum(3, keepdims=True)
  y = p @ np.repeat(v, share, 1) / np.where(total > 0, total, 1)
test:
  sizes: {b: [1, 2], g: [1, 2], r: [1, 3], i: [1, 5, 33], j: [1, 7, 70], d: [8, 24], e: [8, 16]}
  ranges:
    scale: [0.05, 0.4]
    slopes: [0, 0.5]
