name: expm1
doc: exp(x) - 1, accurate near zero.
inputs:
  x: T
outputs:
  y: T
compute: |
  y = expm1(x)
reference: |
  y = np.expm1(x)
test:
  ranges:
    x: [-5, 5]
  cases:
    - args: {x: [-.inf, 0, 1.0e-20, .inf]}
      expect: {y: [-1, 0, 1.0e-20, .inf]}
