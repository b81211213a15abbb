name: add_scaled
doc: x + alpha * other, which is PyTorch's add with an alpha.
dtypes:
  T: numbers
inputs:
  x: T
  other: T
scalars:
  alpha: T
outputs:
  y: T
compute: |
  y = x + alpha * other
reference: |
  y = np.add(x, np.multiply(other, alpha))
