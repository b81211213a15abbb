name: log10
doc: The logarithm to base 10; NaN below zero.
inputs:
  x: T
outputs:
  y: T
compute: |
  y = log10(x)
reference: |
  y = np.log10(x)
test:
  ranges:
    x: [0.01, 100]
  cases:
    - args: {x: [-1, 0, 1, 1000, .inf]}
      expect: {y: [.nan, -.inf, 0, 3, .inf]}
