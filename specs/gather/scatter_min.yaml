name: scatter_min
doc: Lower x to src where index says along one axis; NaN propagates.
dtypes:
  T: numbers
  I: [i32, u32, i64]
inputs:
  index: I[..., k]
  src: T[..., k]
updates:
  x: T[..., n]
compute: |
  x.put(src, n=index, combine=min)
reference: |
  rows = np.indices(x.shape, sparse=True)[:-1]
  np.minimum.at(x, (*rows, index), src)
test:
  sizes:
    n: [1, 7, 100]
  ranges:
    index: [0, size(n)]
  cases:
    - args: {index: [0, 0, 1, 1, 2], src: [-3, -2, .nan, 1, 5], x: [4, 2, 3]}
      expect: {x: [-3, .nan, 3]}
