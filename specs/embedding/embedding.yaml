name: embedding
doc: The row of weight that each id names.
dtypes:
  T: all
  I: [i32, u32, i64]
inputs:
  ids: I[...]
  weight: T[v, d]
outputs:
  y: T[..., d]
compute: |
  y = weight.at(v=ids)
reference: |
  y = weight[ids]
test:
  sizes:
    v: [1, 7, 100]
  ranges:
    ids: [0, size(v)]
