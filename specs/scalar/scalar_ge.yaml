name: scalar_ge
doc: True where x is at least alpha; always false if either is NaN.
dtypes:
  T: all
inputs:
  x: T
scalars:
  alpha: T
outputs:
  y: bool
compute: |
  y = x >= alpha
reference: |
  y = np.greater_equal(x, alpha)
test:
  cases:
    - args: {x: [1, 2, 3, .nan], alpha: 2}
      expect: {y: [false, true, true, false]}
