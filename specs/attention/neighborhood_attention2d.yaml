name: neighborhood_attention2d
doc: >
  Each pixel attends to the nearest square of kernel_size by kernel_size, which stops at the edges
  and does not shrink. A scale of 0 means 1 / sqrt(d).
inputs:
  q: T[b, heads, row, column, d]
  k: T[b, heads, h, w, d]
  v: T[b, heads, h, w, e]
scalars:
  scale: 0.0
  kernel_size: 7
outputs:
  y: T[b, heads, row, column, e]
axes:
  row: size(h)
  column: size(w)
require:
  - kernel_size >= 1
compute: |
  score = dot(q, k, over=d) * (rsqrt(size(d)) if scale == 0 else scale)
  top = maximum(minimum(row - kernel_size // 2, size(h) - kernel_size), 0)
  left = maximum(minimum(column - kernel_size // 2, size(w) - kernel_size), 0)
  near = top <= h and h < top + kernel_size and left <= w and w < left + kernel_size
  y = attend(score, v, over=(h, w), mask=near)
reference: |
  y = np.zeros(q.shape[:4] + v.shape[4:])
  for at in np.ndindex(q.shape[2:4]):
      starts = [max(min(a - kernel_size // 2, n - kernel_size), 0) for a, n in zip(at, q.shape[2:4])]
      square = (slice(None), slice(None), *(slice(s, s + kernel_size) for s in starts))
      score = np.einsum("bnd,bnhwd->bnhw", q[:, :, at[0], at[1]], k[square])
      p = np.exp(score * (scale or q.shape[4] ** -0.5))
      y[:, :, at[0], at[1]] = np.einsum("bnhw,bnhwe->bne", p / p.sum((2, 3), keepdims=True), v[square])
test:
  sizes: {b: [1, 2], heads: [1, 2], h: [1, 4, 9], w: [1, 5, 11], d: [8, 24], e: [8, 16]}
  ranges:
    scale: [0.05, 0.4]
    kernel_size: [1, 6]
