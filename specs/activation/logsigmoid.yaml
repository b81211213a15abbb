name: logsigmoid
doc: The logarithm of the sigmoid, finite for every finite x.
inputs:
  x: T
outputs:
  y: T
compute: |
  y = minimum(x, 0) - log1p(exp(-abs(x)))
reference: |
  y = -np.logaddexp(0, -x)
test:
  ranges:
    x: [-12, 12]
  cases:
    - args: {x: [-.inf, -1000, 0, 80, .inf, .nan]}
      expect: {y: [-.inf, -1000, -0.69314718, -1.8048514e-35, 0, .nan]}
