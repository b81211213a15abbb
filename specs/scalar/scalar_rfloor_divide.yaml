name: scalar_rfloor_divide
doc: The quotient alpha / x, rounded down; an integer over zero gives 0.
dtypes:
  T: numbers
inputs:
  x: T
scalars:
  alpha: T
outputs:
  y: T
compute: |
  y = alpha // x
reference: |
  y = np.floor_divide(alpha, x)
