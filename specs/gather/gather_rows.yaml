name: gather_rows
doc: From each matrix, the rows that its own indices name.
dtypes:
  T: all
  I: [i32, u32, i64]
inputs:
  x: T[..., n, d]
  index: I[..., k]
outputs:
  y: T[..., k, d]
compute: |
  y = x.at(n=index)
reference: |
  matrices = np.indices(x.shape[:-1], sparse=True)[:-1]
  y = x[(*matrices, index)]
test:
  sizes:
    n: [1, 7, 40]
  ranges:
    index: [0, size(n)]
