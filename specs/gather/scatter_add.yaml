name: scatter_add
doc: Add src into x where index says along one axis; deterministic fixes the order of float sums.
dtypes:
  T: numbers
  I: [i32, u32, i64]
inputs:
  index: I[..., k]
  src: T[..., k]
updates:
  x: T[..., n]
constants:
  deterministic: false
compute: |
  x.put(src, n=index, combine=add, deterministic=deterministic)
reference: |
  rows = np.indices(x.shape, sparse=True)[:-1]
  np.add.at(x, (*rows, index), src)
build:
  deterministic: [false, true]
test:
  sizes:
    n: [1, 7, 100]
  ranges:
    index: [0, size(n)]
  cases:
    - args: {index: [2, 0, 2], src: [10, 20, 30], x: [1, 2, 3]}
      expect: {x: [21, 2, 43]}
