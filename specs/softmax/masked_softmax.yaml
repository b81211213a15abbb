name: masked_softmax
doc: softmax of x * scale + bias over the places where mask is true. A row with none gives 0.
inputs:
  x: T[..., n]
  mask: bool[..., n]?
  bias: T[..., n]?
scalars:
  scale: 1.0
outputs:
  y: T[..., n]
compute: |
  score = x * scale + bias if given(bias) else x * scale
  score = where(mask, score, -inf) if given(mask) else score
  largest = max(score, over=n)
  e = exp(score - largest)
  y = where(largest == -inf, 0, e / sum(e, over=n))
reference: |
  score = np.where(True if mask is None else mask, scale * x + (0 if bias is None else bias), -np.inf)
  y = np.where(np.isneginf(score), 0, np.exp(score - np.logaddexp.reduce(score, -1, keepdims=True)))
test:
  cases:
    - args: {x: [[1, .nan, 1], [1, 2, 3]], mask: [[true, false, true], [false, false, false]]}
      expect: {y: [[0.5, 0, 0.5], [0, 0, 0]]}
