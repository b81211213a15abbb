name: scatter
doc: Write src into x where index says along one axis; of several writers, any one wins.
dtypes:
  T: all
  I: [i32, u32, i64]
inputs:
  index: I[..., k]
  src: T[..., k]
updates:
  x: T[..., n]
compute: |
  x.put(src, n=index)
reference: |
  rows = np.indices(x.shape, sparse=True)[:-1]
  x[(*rows, index)] = src
test:
  sizes:
    k: [1, 5, 16]
    n: [17, 40, 16]
  ranges:
    index: [0, size(n)]
  prepare: |
    order = np.argsort(rng.random((*index.shape[:-1], x.shape[-1])))
    index[...] = order[..., :index.shape[-1]]
  cases:
    - args: {index: [2, 0], src: [7, 8], x: [1, 2, 3]}
      expect: {x: [8, 2, 7]}
