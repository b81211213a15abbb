name: axpby
doc: The weighted sum alpha * x + beta * other.
dtypes:
  T: numbers
inputs:
  x: T
  other: T
scalars:
  alpha: T
  beta: T
outputs:
  y: T
compute: |
  y = alpha * x + beta * other
reference: |
  y = np.multiply(x, alpha) + np.multiply(other, beta)
