name: row_and_column_sums
inputs:
  x: T[i, j]
outputs:
  rows: T[i]
  columns: T[j]
compute: |
  rows = sum(x, over=j)
  columns = sum(x, over=i)
