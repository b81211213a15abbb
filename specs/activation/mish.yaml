name: mish
doc: x times the tanh of its softplus.
inputs:
  x: T
outputs:
  y: T
compute: |
  # tanh(log(1 + e)) is n / (n + 2), which is 1 from x = 20 on, even in f64.
  e = exp(minimum(x, 20))
  n = e * (e + 2)
  y = x * (n / (n + 2))
reference: |
  y = x * np.tanh(np.logaddexp(0, x))
test:
  ranges:
    x: [-8, 8]
  cases:
    - args: {x: [-1000, 0, 1, 1000, .inf, .nan]}
      expect: {y: [0, 0, 0.86509839, 1000, .inf, .nan]}
