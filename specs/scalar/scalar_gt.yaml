name: scalar_gt
doc: True where x is greater than alpha; always false if either is NaN.
dtypes:
  T: all
inputs:
  x: T
scalars:
  alpha: T
outputs:
  y: bool
compute: |
  y = x > alpha
reference: |
  y = np.greater(x, alpha)
test:
  cases:
    - args: {x: [1, 2, 3, .nan], alpha: 2}
      expect: {y: [false, false, true, false]}
