name: neighborhood_attention
doc: >
  Each token attends to the kernel_size nearest, so the window stops at the ends and does not
  shrink. A scale of 0 means 1 / sqrt(d).
inputs:
  q: T[b, (g, r), i, d]
  k: T[b, g, j, d]
  v: T[b, g, j, e]
scalars:
  scale: 0.0
  kernel_size: 7
outputs:
  y: T[b, (g, r), i, e]
axes:
  i: size(j)
require:
  - kernel_size >= 1
compute: |
  score = dot(q, k, over=d) * (rsqrt(size(d)) if scale == 0 else scale)
  width = minimum(kernel_size, size(j))
  first = clamp(i - width // 2, 0, size(j) - width)
  y = attend(score, v, over=j, mask=first <= j and j < first + width)
reference: |
  share = q.shape[1] // k.shape[1]
  score = q @ np.repeat(k, share, 1).swapaxes(2, 3) * (scale or q.shape[3] ** -0.5)
  p, count = np.zeros_like(score), q.shape[2]
  for token in range(count):
      first = max(min(token - kernel_size // 2, count - kernel_size), 0)
      p[:, :, token, first : first + kernel_size] = np.exp(score[:, :, token, first : first + kernel_size])
  total = p.sum(3, keepdims=True)
  y = p @ np.repeat(v, share, 1) / np.where(total > 0, total, 1)
test:
  sizes: {b: [1, 2], g: [1, 2], r: [1, 3], j: [1, 7, 70], d: [8, 24], e: [8, 16]}
  ranges:
    scale: [0.05, 0.4]
    kernel_size: [1, 12]
