name: scalar_ratan2
doc: The angle in radians of the point whose ordinate is alpha and whose abscissa is x.
inputs:
  x: T
scalars:
  alpha: T
outputs:
  y: T
compute: |
  y = atan2(alpha, x)
reference: |
  y = np.arctan2(alpha, x)
