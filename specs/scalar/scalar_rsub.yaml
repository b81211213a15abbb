name: scalar_rsub
doc: The difference alpha - x; integers wrap.
dtypes:
  T: numbers
inputs:
  x: T
scalars:
  alpha: T
outputs:
  y: T
compute: |
  y = alpha - x
reference: |
  y = np.subtract(alpha, x)
