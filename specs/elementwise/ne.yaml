name: ne
doc: True where x differs from other; always true if either is NaN.
dtypes:
  T: all
inputs:
  x: T
  other: T
outputs:
  y: bool
compute: |
  y = x != other
reference: |
  y = np.not_equal(x, other)
test:
  cases:
    - args: {x: [1, 2, 3, -0.0, .nan], other: [2, 2, 2, 0, .nan]}
      expect: {y: [true, false, true, false, true]}
