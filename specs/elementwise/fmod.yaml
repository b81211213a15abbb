name: fmod
doc: What is left of x after truncating division by other; it has the sign of x.
dtypes:
  T: numbers
inputs:
  x: T
  other: T
outputs:
  y: T
compute: |
  y = fmod(x, other)
reference: |
  y = np.fmod(x, other)
test:
  cases:
    - args: {x: [-7, 7, -1, 1, .inf], other: [2, -2, .inf, 0, 2]}
      expect: {y: [-1, 1, -1, .nan, .nan]}
