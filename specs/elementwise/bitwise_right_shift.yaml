name: bitwise_right_shift
doc: Shift x right by other bits, keeping its sign; a count out of range leaves 0 or -1.
dtypes:
  T: ints
inputs:
  x: T
  other: T
outputs:
  y: T
compute: |
  y = x >> other
reference: |
  y = np.right_shift(x, other)
test:
  ranges:
    other: [0, 12]
