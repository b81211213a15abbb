name: lt
doc: True where x is less than other; always false if either is NaN.
dtypes:
  T: all
inputs:
  x: T
  other: T
outputs:
  y: bool
compute: |
  y = x < other
reference: |
  y = np.less(x, other)
test:
  cases:
    - args: {x: [1, 2, 3, -0.0, .nan], other: [2, 2, 2, 0, .nan]}
      expect: {y: [true, false, false, false, false]}
