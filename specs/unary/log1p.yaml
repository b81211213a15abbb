name: log1p
doc: log(1 + x), accurate near zero; NaN below -1.
inputs:
  x: T
outputs:
  y: T
compute: |
  y = log1p(x)
reference: |
  y = np.log1p(x)
test:
  ranges:
    x: [-0.99, 10]
  cases:
    - args: {x: [-2, -1, 1.0e-20, .inf]}
      expect: {y: [.nan, -.inf, 1.0e-20, .inf]}
