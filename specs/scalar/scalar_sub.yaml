name: scalar_sub
doc: The difference x - alpha; integers wrap.
dtypes:
  T: numbers
inputs:
  x: T
scalars:
  alpha: T
outputs:
  y: T
compute: |
  y = x - alpha
reference: |
  y = np.subtract(x, alpha)
