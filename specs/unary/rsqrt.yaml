name: rsqrt
doc: One over the square root; NaN below zero.
inputs:
  x: T
outputs:
  y: T
compute: |
  y = rsqrt(x)
reference: |
  y = 1 / np.sqrt(x)
test:
  ranges:
    x: [0.01, 100]
  cases:
    - args: {x: [-1, -0.0, 0, 4, .inf]}
      expect: {y: [.nan, -.inf, .inf, 0.5, 0]}
