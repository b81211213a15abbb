name: index_put
doc: x[rows, columns] = values, or with accumulate, += with repeated targets adding up.
dtypes:
  T: numbers
  I: [i32, u32, i64]
inputs:
  rows: I[k]
  columns: I[k]
  values: T[k, ...]
updates:
  x: T[i, j, ...]
constants:
  accumulate: false
compute: |
  x.put(values, i=rows, j=columns, combine=add if accumulate else None)
reference: |
  for row, column, value in zip(rows, columns, values):
      x[row, column] = x[row, column] + value if accumulate else value
build:
  accumulate: [false, true]
test:
  sizes:
    i: [2, 3, 9]
    j: [4, 17, 5]
    k: [8, 1, 5]
  ranges:
    rows: [0, size(i)]
    columns: [0, size(j)]
  prepare: |
    if not accumulate:
        targets = rng.permutation(x.shape[0] * x.shape[1])[:len(rows)]
        rows[...], columns[...] = np.divmod(targets, x.shape[1])
  cases:
    - args: {rows: [1, 1], columns: [0, 0], values: [10, 20], x: [[1, 2], [3, 4]], accumulate: true}
      expect: {x: [[1, 2], [33, 4]]}
