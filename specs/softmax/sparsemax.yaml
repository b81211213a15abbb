name: sparsemax
doc: The nearest point to each row whose elements are not negative and add up to 1.
inputs:
  x: T[..., n]
outputs:
  y: T[..., n]
axes:
  j: size(n)
compute: |
  shifted = x - max(x, over=n)
  ranked, _ = topk(shifted, over=n, into=j)
  # The threshold that the first j + 1 would need rises while they all stay above it, then falls.
  threshold = max((cumsum(ranked, over=j) - 1) / (j + 1), over=j)
  y = maximum(shifted - threshold, 0)
reference: |
  low = x.max(-1, keepdims=True) - 1
  for step in range(1, 60):
      low = low + 0.5**step * (np.maximum(x - low - 0.5**step, 0).sum(-1, keepdims=True) >= 1)
  y = np.maximum(x - low, 0)
test:
  cases:
    - args: {x: [[1, 0.5, -1], [1e10, 1e10, -.inf]]}
      expect: {y: [[0.75, 0.25, 0], [0.5, 0.5, 0]]}
