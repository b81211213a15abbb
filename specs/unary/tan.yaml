name: tan
doc: The tangent of an angle in radians.
inputs:
  x: T
outputs:
  y: T
compute: |
  y = tan(x)
reference: |
  y = np.tan(x)
test:
  ranges:
    x: [-10, 10]
  cases:
    - args: {x: [0, 1, .inf]}
      expect: {y: [0, 1.5574077, .nan]}
