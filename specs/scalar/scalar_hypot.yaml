name: scalar_hypot
doc: The length of the vector (x, alpha), with no overflow on the way.
inputs:
  x: T
scalars:
  alpha: T
outputs:
  y: T
compute: |
  y = hypot(x, alpha)
reference: |
  y = np.hypot(x, alpha)
