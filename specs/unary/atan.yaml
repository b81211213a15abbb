name: atan
doc: The inverse tangent, in radians.
inputs:
  x: T
outputs:
  y: T
compute: |
  y = atan(x)
reference: |
  y = np.arctan(x)
test:
  ranges:
    x: [-10, 10]
  cases:
    - args: {x: [-.inf, 0, 1]}
      expect: {y: [-1.5707963, 0, 0.78539816]}
