name: scalar_logaddexp
doc: log(exp(x) + exp(alpha)), with no overflow on the way.
inputs:
  x: T
scalars:
  alpha: T
outputs:
  y: T
compute: |
  y = logaddexp(x, alpha)
reference: |
  y = np.logaddexp(x, alpha)
test:
  ranges:
    x: [-10, 10]
    alpha: [-10, 10]
