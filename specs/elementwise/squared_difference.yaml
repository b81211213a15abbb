name: squared_difference
doc: The square of x - other; integers wrap.
dtypes:
  T: numbers
inputs:
  x: T
  other: T
outputs:
  y: T
compute: |
  y = square(x - other)
reference: |
  gap = np.subtract(x, other)
  y = gap * gap
