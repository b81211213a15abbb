name: hypot
doc: The length of the vector (x, other), with no overflow on the way.
inputs:
  x: T
  other: T
outputs:
  y: T
compute: |
  y = hypot(x, other)
reference: |
  y = np.hypot(x, other)
test:
  cases:
    - args: {x: [3, 3.0e+30, 3.0e-30, .inf], other: [-4, 4.0e+30, 4.0e-30, .nan]}
      expect: {y: [5, 5.0e+30, 5.0e-30, .inf]}
