name: scalar_atan2
doc: The angle in radians of the point whose ordinate is x and whose abscissa is alpha.
inputs:
  x: T
scalars:
  alpha: T
outputs:
  y: T
compute: |
  y = atan2(x, alpha)
reference: |
  y = np.arctan2(x, alpha)
