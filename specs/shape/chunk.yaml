name: chunk
doc: Cut a tensor along one axis into at most `chunks` equal pieces; the last may be shorter.
dtypes:
  T: all
inputs:
  x: T[..., m]
scalars:
  chunks: int
outputs:
  parts: list[T[..., n]]
require: chunks >= 1
compute: |
  parts = split(x, over=m, into=n, sizes=-(-size(m) // chunks))
reference: |
  size = max(-(-x.shape[-1] // chunks), 1)
  parts = np.split(x, np.arange(size, x.shape[-1], size), axis=-1)
test:
  ranges:
    chunks: [1, 7]
  cases:
    - args: {x: [1, 2, 3, 4, 5], chunks: 2}
      expect: {parts: [[1, 2, 3], [4, 5]]}
    - args: {x: [1, 2, 3, 4], chunks: 3}
      expect: {parts: [[1, 2], [3, 4]]}
