name: scalar_pow
doc: The power x ** alpha; for integers, a negative power is truncated towards zero.
dtypes:
  T: numbers
inputs:
  x: T
scalars:
  alpha: T
outputs:
  y: T
compute: |
  y = pow(x, alpha)
reference: |
  if x.dtype.kind == "f":
      y = np.power(x, alpha)
  else:
      base, power = np.asarray(x, x.dtype), np.asarray(alpha, x.dtype)
      inverse = np.where(np.abs(base) == 1, base ** (power % 2), 0)
      y = np.where(power < 0, inverse, base ** np.maximum(power, 0))
test:
  ranges:
    x: [0, 6]
    alpha: [0, 5]
  cases:
    - args: {x: [-3, 0, 0.5], alpha: 2}
      expect: {y: [9, 0, 0.25]}
