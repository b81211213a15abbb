name: softmax
doc: Exponentiate and normalise along an axis.
inputs:
  x: T[..., n]
outputs:
  y: T[..., n]
compute: |
  e = exp(x - max(x, over=n))
  y = e / sum(e, over=n)
reference: |
  y = np.exp(x - np.logaddexp.reduce(x, -1, keepdims=True))
test:
  ranges:
    x: [-10, 10]
  cases:
    - args: {x: [[1e10, 1e10], [-.inf, 0], [-.inf, -.inf]]}
      expect: {y: [[0.5, 0.5], [0, 1], [.nan, .nan]]}
