name: index_select
doc: The slices of x that a list of indices names along one axis.
dtypes:
  T: all
  I: [i32, u32, i64]
inputs:
  x: T[..., n]
  index: I[k]
outputs:
  y: T[..., k]
compute: |
  y = x.at(n=index)
reference: |
  y = np.take(x, index, -1)
test:
  sizes:
    n: [1, 7, 100]
  ranges:
    index: [0, size(n)]
