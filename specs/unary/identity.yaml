name: identity
doc: Each element unchanged, bit for bit.
dtypes:
  T: all
inputs:
  x: T
outputs:
  y: T
compute: |
  y = x
reference: |
  y = x
