name: adaptive_avg_pool3d
doc: The mean of each of a given number of nearly equal bins over the last three axes.
inputs:
  x: T[..., d, h, w]
scalars:
  output_d: int
  output_h: int
  output_w: int
outputs:
  y: T[..., k, i, j]
axes:
  k: output_d
  i: output_h
  j: output_w
  # No bin is wider than this.
  q: size(d) // output_d + minimum(size(d) % output_d, 2)
  r: size(h) // output_h + minimum(size(h) % output_h, 2)
  s: size(w) // output_w + minimum(size(w) % output_w, 2)
require:
  - output_d >= 1 and size(d) >= 1
  - output_h >= 1 and size(h) >= 1
  - output_w >= 1 and size(w) >= 1
compute: |
  first_d = k * size(d) // size(k)
  count_d = ((k + 1) * size(d) - 1) // size(k) + 1 - first_d
  first_h = i * size(h) // size(i)
  count_h = ((i + 1) * size(h) - 1) // size(i) + 1 - first_h
  first_w = j * size(w) // size(j)
  count_w = ((j + 1) * size(w) - 1) // size(j) + 1 - first_w
  patch = x.at(d=first_d + q, h=first_h + r, w=first_w + s, outside=0)
  in_bin = q < count_d and r < count_h and s < count_w
  y = sum(where(in_bin, patch, 0), over=(q, r, s)) / (count_d * count_h * count_w)
reference: |
  def pooled(x, axis, bins):
      edges = np.arange(bins + 1) * x.shape[axis] / bins
      spans = zip(np.floor(edges[:-1]).astype(int), np.ceil(edges[1:]).astype(int))
      return np.stack([x.take(range(*span), axis).mean(axis) for span in spans], axis)
  y = pooled(x, -1, output_w)
  y = pooled(y, -2, output_h)
  y = pooled(y, -3, output_d)
test:
  sizes:
    d: [5, 6, 1]
    h: [5, 8, 7, 1]
    w: [5, 9, 32, 1]
  ranges:
    output_d: [1, 7]
    output_h: [1, 7]
    output_w: [1, 7]
