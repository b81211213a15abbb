name: scalar_rbitwise_left_shift
doc: Shift alpha left by x bits; a count that is negative or past the width gives 0.
dtypes:
  T: ints
inputs:
  x: T
scalars:
  alpha: T
outputs:
  y: T
compute: |
  y = alpha << x
reference: |
  y = np.left_shift(alpha, x)
test:
  ranges:
    x: [0, 12]
