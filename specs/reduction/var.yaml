name: var
doc: The sum of squared deviations along an axis, divided by its length less correction.
inputs:
  x: T[..., n]
scalars:
  correction: 1.0
outputs:
  y: T[...]
compute: |
  y = var(x, over=n) * size(n) / maximum(size(n) - correction, 0)
reference: |
  deviation = x - x.sum(-1, keepdims=True) / x.shape[-1]
  y = np.square(deviation).sum(-1) / max(x.shape[-1] - correction, 0)
test:
  cases:
    - args: {x: [10001, 10002, 10003]}
      expect: {y: 1}
    - args: {x: [5]}
      expect: {y: .nan}
