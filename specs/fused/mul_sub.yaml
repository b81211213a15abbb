name: mul_sub
doc: x * other - subtrahend; integers wrap.
dtypes:
  T: numbers
inputs:
  x: T
  other: T
  subtrahend: T
outputs:
  y: T
compute: |
  y = x * other - subtrahend
reference: |
  y = np.subtract(np.multiply(x, other), subtrahend)
