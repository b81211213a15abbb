name: log_softmax
doc: The logarithm of softmax.
inputs:
  x: T[..., n]
outputs:
  y: T[..., n]
compute: |
  # x - logsumexp(x) would round the logarithm away beside a large maximum.
  shifted = x - max(x, over=n)
  y = shifted - log(sum(exp(shifted), over=n))
reference: |
  y = x - np.logaddexp.reduce(x, -1, keepdims=True)
test:
  ranges:
    x: [-10, 10]
  cases:
    - args: {x: [[0, 0], [1e10, 1e10], [-.inf, 0]]}
      expect: {y: [[-0.6931472, -0.6931472], [-0.6931472, -0.6931472], [-.inf, 0]]}
