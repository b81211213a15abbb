name: logaddexp
doc: log(exp(x) + exp(other)), with no overflow on the way.
inputs:
  x: T
  other: T
outputs:
  y: T
compute: |
  y = logaddexp(x, other)
reference: |
  y = np.logaddexp(x, other)
test:
  ranges:
    x: [-10, 10]
    other: [-10, 10]
  cases:
    - args: {x: [0, 1000, -.inf, .inf, -.inf], other: [0, 1000, -.inf, .inf, 2]}
      expect: {y: [0.69314718, 1000.6931, -.inf, .inf, 2]}
