name: scalar_rbitwise_right_shift
doc: Shift alpha right by x bits, keeping its sign; a count out of range leaves 0 or -1.
dtypes:
  T: ints
inputs:
  x: T
scalars:
  alpha: T
outputs:
  y: T
compute: |
  y = alpha >> x
reference: |
  y = np.right_shift(alpha, x)
test:
  ranges:
    x: [0, 12]
