name: cos
doc: The cosine of an angle in radians.
inputs:
  x: T
outputs:
  y: T
compute: |
  y = cos(x)
reference: |
  y = np.cos(x)
test:
  ranges:
    x: [-10, 10]
  cases:
    - args: {x: [0, 131071, .inf]}
      expect: {y: [1, -0.81798350, .nan]}
