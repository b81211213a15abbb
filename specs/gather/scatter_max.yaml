name: scatter_max
doc: Raise x to src where index says along one axis; NaN propagates.
dtypes:
  T: numbers
  I: [i32, u32, i64]
inputs:
  index: I[..., k]
  src: T[..., k]
updates:
  x: T[..., n]
compute: |
  x.put(src, n=index, combine=max)
reference: |
  rows = np.indices(x.shape, sparse=True)[:-1]
  np.maximum.at(x, (*rows, index), src)
test:
  sizes:
    n: [1, 7, 100]
  ranges:
    index: [0, size(n)]
  cases:
    - args: {index: [0, 0, 1, 1, 2], src: [-3, -2, .nan, 5, 0], x: [-4, 2, 3]}
      expect: {x: [-2, .nan, 3]}
