name: scatter_rows
doc: Write each row of src into the row of x that index names; of several writers, any one wins.
dtypes:
  T: all
  I: [i32, u32, i64]
inputs:
  index: I[..., k]
  src: T[..., k, d]
updates:
  x: T[..., n, d]
compute: |
  x.put(src, n=index)
reference: |
  matrices = np.indices(x.shape[:-1], sparse=True)[:-1]
  x[(*matrices, index)] = src
test:
  sizes:
    k: [1, 5, 8]
    n: [9, 20, 8]
  ranges:
    index: [0, size(n)]
  prepare: |
    order = np.argsort(rng.random((*index.shape[:-1], x.shape[-2])))
    index[...] = order[..., :index.shape[-1]]
