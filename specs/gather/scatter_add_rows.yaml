name: scatter_add_rows
doc: Add each row of src into the row of x that index names.
dtypes:
  T: numbers
  I: [i32, u32, i64]
inputs:
  index: I[..., k]
  src: T[..., k, d]
updates:
  x: T[..., n, d]
constants:
  deterministic: false
compute: |
  x.put(src, n=index, combine=add, deterministic=deterministic)
reference: |
  matrices = np.indices(x.shape[:-1], sparse=True)[:-1]
  np.add.at(x, (*matrices, index), src)
build:
  deterministic: [false, true]
test:
  sizes:
    n: [1, 3, 40]
    k: [5, 17, 2]
  ranges:
    index: [0, size(n)]
