name: scalar_rremainder
doc: What is left of alpha after flooring division by x; it has the sign of x.
dtypes:
  T: numbers
inputs:
  x: T
scalars:
  alpha: T
outputs:
  y: T
compute: |
  y = alpha % x
reference: |
  y = np.remainder(alpha, x)
