name: upsample_linear1d
doc: Resize one axis, up or down, by linear interpolation.
inputs:
  x: T[..., n]
scalars:
  output_size: int
  align_corners: false
outputs:
  y: T[..., m]
axes:
  m: output_size
require:
  - output_size >= 1 and size(n) >= 1
compute: |
  # The source position is a ratio of integers, so that a long axis loses no precision.
  step = size(n) - 1 if align_corners else 2 * size(n)
  origin = 0 if align_corners else size(n) - size(m)
  unit = maximum(size(m) - 1, 1) if align_corners else 2 * size(m)
  source = maximum(origin + m * step, 0)
  low = source // unit
  weight = (source - low * unit) / unit
  y = (1 - weight) * x.at(n=low, outside=clamp) + weight * x.at(n=low + 1, outside=clamp)
reference: |
  count = x.shape[-1]
  centres = (np.arange(output_size) + 0.5) * count / output_size - 0.5
  source = np.linspace(0, count - 1, output_size) if align_corners else centres
  y = x @ np.array([np.interp(source, np.arange(count), row) for row in np.eye(count)])
test:
  sizes:
    n: [1, 2, 7, 32]
  ranges:
    output_size: [1, 70]
  cases:
    - args: {x: [0, 4], output_size: 4}
      expect: {y: [0, 1, 3, 4]}
    - args: {x: [0, 4], output_size: 5, align_corners: true}
      expect: {y: [0, 1, 2, 3, 4]}
