name: scalar_squared_difference
doc: The square of x - alpha; integers wrap.
dtypes:
  T: numbers
inputs:
  x: T
scalars:
  alpha: T
outputs:
  y: T
compute: |
  y = square(x - alpha)
reference: |
  gap = np.subtract(x, alpha)
  y = gap * gap
