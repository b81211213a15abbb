name: std
doc: The square root of var.
inputs:
  x: T[..., n]
scalars:
  correction: 1.0
outputs:
  y: T[...]
compute: |
  y = sqrt(var(x, over=n) * size(n) / maximum(size(n) - correction, 0))
reference: |
  deviation = x - x.sum(-1, keepdims=True) / x.shape[-1]
  y = np.sqrt(np.square(deviation).sum(-1) / max(x.shape[-1] - correction, 0))
