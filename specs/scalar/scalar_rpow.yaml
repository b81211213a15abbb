name: scalar_rpow
doc: The power alpha ** x; for integers, a negative power is truncated towards zero.
dtypes:
  T: numbers
inputs:
  x: T
scalars:
  alpha: T
outputs:
  y: T
compute: |
  y = pow(alpha, x)
reference: |
  if x.dtype.kind == "f":
      y = np.power(alpha, x)
  else:
      base, power = np.asarray(alpha, x.dtype), np.asarray(x, x.dtype)
      inverse = np.where(np.abs(base) == 1, base ** (power % 2), 0)
      y = np.where(power < 0, inverse, base ** np.maximum(power, 0))
test:
  ranges:
    alpha: [0, 6]
    x: [0, 5]
