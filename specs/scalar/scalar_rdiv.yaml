name: scalar_rdiv
doc: The quotient alpha / x.
inputs:
  x: T
scalars:
  alpha: T
outputs:
  y: T
compute: |
  y = alpha / x
reference: |
  y = np.divide(alpha, x)
