name: upsample_nearest1d
doc: Resize one axis, up or down, to the element in which each new one starts.
dtypes:
  T: all
inputs:
  x: T[..., n]
scalars:
  output_size: int
outputs:
  y: T[..., m]
axes:
  m: output_size
require:
  - output_size >= 1 and size(n) >= 1
compute: |
  y = x.at(n=m * size(n) // size(m), outside=clamp)
reference: |
  y = np.repeat(x, output_size, -1)[..., ::x.shape[-1]]
test:
  sizes:
    n: [1, 2, 7, 32]
  ranges:
    output_size: [1, 70]
  cases:
    - args: {x: [1, 2, 3], output_size: 5}
      expect: {y: [1, 1, 2, 2, 3]}
