name: scalar_le
doc: True where x is at most alpha; always false if either is NaN.
dtypes:
  T: all
inputs:
  x: T
scalars:
  alpha: T
outputs:
  y: bool
compute: |
  y = x <= alpha
reference: |
  y = np.less_equal(x, alpha)
test:
  cases:
    - args: {x: [1, 2, 3, .nan], alpha: 2}
      expect: {y: [true, true, false, false]}
