name: log2
doc: The logarithm to base 2; NaN below zero.
inputs:
  x: T
outputs:
  y: T
compute: |
  y = log2(x)
reference: |
  y = np.log2(x)
test:
  ranges:
    x: [0.01, 100]
  cases:
    - args: {x: [-1, 0, 1, 8, .inf]}
      expect: {y: [.nan, -.inf, 0, 3, .inf]}
