name: sin
doc: The sine of an angle in radians.
inputs:
  x: T
outputs:
  y: T
compute: |
  y = sin(x)
reference: |
  y = np.sin(x)
test:
  ranges:
    x: [-10, 10]
  cases:
    - args: {x: [0, 131071, .inf]}
      expect: {y: [0, -0.57524168, .nan]}
