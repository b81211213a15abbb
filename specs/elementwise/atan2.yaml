name: atan2
doc: The angle in radians of the point whose ordinate is x and whose abscissa is other.
inputs:
  x: T
  other: T
outputs:
  y: T
compute: |
  y = atan2(x, other)
reference: |
  y = np.arctan2(x, other)
test:
  cases:
    - args: {x: [0, 0, -0.0, 1, .inf], other: [0, -1, -1, 0, .inf]}
      expect: {y: [0, 3.1415927, -3.1415927, 1.5707963, 0.78539816]}
