name: silu
doc: x times its sigmoid, also called swish.
inputs:
  x: T
outputs:
  y: T
compute: |
  y = x * sigmoid(x)
reference: |
  # Below -40, adding 1 to exp(-x) changes nothing in f64.
  share = np.where(x < -40, np.exp(np.minimum(x, 0)), 1 / (1 + np.exp(-np.maximum(x, -40))))
  y = x * share
test:
  ranges:
    x: [-8, 8]
  cases:
    - args: {x: [-1000, 0, 1, 1000, .inf, .nan]}
      expect: {y: [0, 0, 0.73105858, 1000, .inf, .nan]}
