name: sinh
doc: The hyperbolic sine.
inputs:
  x: T
outputs:
  y: T
compute: |
  y = sinh(x)
reference: |
  y = np.sinh(x)
test:
  ranges:
    x: [-10, 10]
  cases:
    - args: {x: [-.inf, 1.0e-20, 89]}
      expect: {y: [-.inf, 1.0e-20, 2.2448064e+38]}
