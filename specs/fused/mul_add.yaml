name: mul_add
doc: x * other + addend; integers wrap.
dtypes:
  T: numbers
inputs:
  x: T
  other: T
  addend: T
outputs:
  y: T
compute: |
  y = x * other + addend
reference: |
  y = np.add(np.multiply(x, other), addend)
