name: gather
doc: The elements of x that index names along one axis; the other axes broadcast.
dtypes:
  T: all
  I: [i32, u32, i64]
inputs:
  x: T[..., n]
  index: I[..., k]
outputs:
  y: T[..., k]
compute: |
  y = x.at(n=index)
reference: |
  rows = np.indices(x.shape, sparse=True)[:-1]
  y = x[(*rows, index)]
test:
  sizes:
    n: [1, 7, 100]
  ranges:
    index: [0, size(n)]
  cases:
    - args: {x: [[1, 2], [3, 4]], index: [[0, 0], [1, 0]]}
      expect: {y: [[1, 1], [4, 3]]}
