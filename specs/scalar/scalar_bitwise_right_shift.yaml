name: scalar_bitwise_right_shift
doc: Shift x right by alpha bits, keeping its sign; a count out of range leaves 0 or -1.
dtypes:
  T: ints
inputs:
  x: T
scalars:
  alpha: T
outputs:
  y: T
compute: |
  y = x >> alpha
reference: |
  y = np.right_shift(x, alpha)
test:
  ranges:
    alpha: [0, 12]
