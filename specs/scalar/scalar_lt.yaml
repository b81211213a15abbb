name: scalar_lt
doc: True where x is less than alpha; always false if either is NaN.
dtypes:
  T: all
inputs:
  x: T
scalars:
  alpha: T
outputs:
  y: bool
compute: |
  y = x < alpha
reference: |
  y = np.less(x, alpha)
test:
  cases:
    - args: {x: [1, 2, 3, .nan], alpha: 2}
      expect: {y: [true, false, false, false]}
