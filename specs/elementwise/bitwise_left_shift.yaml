name: bitwise_left_shift
doc: Shift x left by other bits; a count that is negative or past the width gives 0.
dtypes:
  T: ints
inputs:
  x: T
  other: T
outputs:
  y: T
compute: |
  y = x << other
reference: |
  y = np.left_shift(x, other)
test:
  ranges:
    other: [0, 12]
