name: scalar_bitwise_left_shift
doc: Shift x left by alpha bits; a count that is negative or past the width gives 0.
dtypes:
  T: ints
inputs:
  x: T
scalars:
  alpha: T
outputs:
  y: T
compute: |
  y = x << alpha
reference: |
  y = np.left_shift(x, alpha)
test:
  ranges:
    alpha: [0, 12]
