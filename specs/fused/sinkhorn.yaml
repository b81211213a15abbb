name: sinkhorn
doc: exp(logits), with its rows and then its columns scaled to sum to 1, several times over.
inputs:
  logits: T[..., i, j]
constants:
  iterations: 20
outputs:
  y: T[..., i, j]
require:
  - iterations >= 1
compute: |
  # In logarithms, so that no row or column can underflow to nothing.
  scaled = logits
  for _ in range(iterations):
      by_rows = scaled - logsumexp(scaled, over=j)
      scaled = by_rows - logsumexp(by_rows, over=i)
  y = exp(scaled)
reference: |
  y = np.exp(logits - logits.max(initial=0))
  for axis in [-1, -2] * iterations:
      y = y / y.sum(axis, keepdims=True)
test:
  sizes:
    i: [1, 4, 11]
    j: [4, 7]
  ranges:
    iterations: [4, 6]
