name: log
doc: The natural logarithm; NaN below zero.
inputs:
  x: T
outputs:
  y: T
compute: |
  y = log(x)
reference: |
  y = np.log(x)
test:
  ranges:
    x: [0.01, 100]
  cases:
    - args: {x: [-1, 0, 1, .inf]}
      expect: {y: [.nan, -.inf, 0, .inf]}
