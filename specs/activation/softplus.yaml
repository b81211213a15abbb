name: softplus
doc: log(1 + exp(beta * x)) / beta, or x itself once beta * x passes the threshold.
inputs:
  x: T
scalars:
  beta: 1.0
  threshold: 20.0
outputs:
  y: T
require:
  - beta != 0
compute: |
  z = beta * x
  y = x if z > threshold else (maximum(z, 0) + log1p(exp(-abs(z)))) * (1 / beta)
reference: |
  y = np.where(beta * x > threshold, x, np.logaddexp(0, beta * x) / beta)
test:
  ranges:
    x: [-12, 12]
    beta: [0.5, 3]
    threshold: [15, 25]
  cases:
    - args: {x: [-.inf, -80, 0, 1000, .inf, .nan]}
      expect: {y: [0, 1.8048514e-35, 0.69314718, 1000, .inf, .nan]}
    - args: {x: [200], threshold: 1000}
      expect: {y: [200]}
