name: acosh
doc: The inverse hyperbolic cosine; NaN below 1.
inputs:
  x: T
outputs:
  y: T
compute: |
  y = acosh(x)
reference: |
  y = np.arccosh(x)
test:
  ranges:
    x: [1, 100]
  cases:
    - args: {x: [0, 1, 1.0e+30]}
      expect: {y: [.nan, 0, 69.770700]}
