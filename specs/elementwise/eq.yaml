name: eq
doc: True where x equals other; always false if either is NaN.
dtypes:
  T: all
inputs:
  x: T
  other: T
outputs:
  y: bool
compute: |
  y = x == other
reference: |
  y = np.equal(x, other)
test:
  cases:
    - args: {x: [1, 2, 3, -0.0, .nan], other: [2, 2, 2, 0, .nan]}
      expect: {y: [false, true, false, true, false]}
