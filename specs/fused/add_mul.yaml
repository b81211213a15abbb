name: add_mul
doc: (x + other) * factor; integers wrap.
dtypes:
  T: numbers
inputs:
  x: T
  other: T
  factor: T
outputs:
  y: T
compute: |
  y = (x + other) * factor
reference: |
  y = np.multiply(np.add(x, other), factor)
