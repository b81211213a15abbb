name: adaptive_avg_pool1d
doc: The mean of each of a given number of nearly equal bins along one axis.
inputs:
  x: T[..., n]
scalars:
  output_size: int
outputs:
  y: T[..., i]
axes:
  i: output_size
  # No bin is wider than this.
  r: size(n) // output_size + minimum(size(n) % output_size, 2)
require:
  - output_size >= 1 and size(n) >= 1
compute: |
  first_n = i * size(n) // size(i)
  count_n = ((i + 1) * size(n) - 1) // size(i) + 1 - first_n
  patch = x.at(n=first_n + r, outside=0)
  in_bin = r < count_n
  y = sum(where(in_bin, patch, 0), over=r) / count_n
reference: |
  def pooled(x, axis, bins):
      edges = np.arange(bins + 1) * x.shape[axis] / bins
      spans = zip(np.floor(edges[:-1]).astype(int), np.ceil(edges[1:]).astype(int))
      return np.stack([x.take(range(*span), axis).mean(axis) for span in spans], axis)
  y = pooled(x, -1, output_size)
test:
  sizes:
    n: [5, 9, 33, 64, 1]
  ranges:
    output_size: [1, 12]
  cases:
    - args: {x: [1, 3, 5, 7, 9], output_size: 3}
      expect: {y: [2, 5, 8]}
