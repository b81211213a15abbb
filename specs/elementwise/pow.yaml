name: pow
doc: The power x ** exponent; for integers, a negative power is truncated towards zero.
dtypes:
  T: numbers
inputs:
  x: T
  exponent: T
outputs:
  y: T
compute: |
  y = pow(x, exponent)
reference: |
  if x.dtype.kind == "f":
      y = np.power(x, exponent)
  else:
      base, power = np.asarray(x, x.dtype), np.asarray(exponent, x.dtype)
      inverse = np.where(np.abs(base) == 1, base ** (power % 2), 0)
      y = np.where(power < 0, inverse, base ** np.maximum(power, 0))
test:
  ranges:
    x: [0, 6]
    exponent: [0, 5]
  cases:
    - args: {x: [-2, -2, 0, 0, 4, .nan, 1], exponent: [3, 0.5, 0, -1, -0.5, 0, .nan]}
      expect: {y: [-8, .nan, 1, .inf, 0.5, 1, 1]}
