name: scalar_ne
doc: True where x differs from alpha; always true if either is NaN.
dtypes:
  T: all
inputs:
  x: T
scalars:
  alpha: T
outputs:
  y: bool
compute: |
  y = x != alpha
reference: |
  y = np.not_equal(x, alpha)
test:
  cases:
    - args: {x: [1, 2, 3, .nan], alpha: 2}
      expect: {y: [true, false, true, true]}
