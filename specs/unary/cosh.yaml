name: cosh
doc: The hyperbolic cosine.
inputs:
  x: T
outputs:
  y: T
compute: |
  y = cosh(x)
reference: |
  y = np.cosh(x)
test:
  ranges:
    x: [-10, 10]
  cases:
    - args: {x: [-.inf, 0, 89]}
      expect: {y: [.inf, 1, 2.2448064e+38]}
