name: add_layer_norm
doc: layer_norm of alpha * x + beta * other.
inputs:
  x: T[..., n]
  other: T[..., n]
  weight: T[n]
  bias: T[n]?
scalars:
  alpha: 1.0
  beta: 1.0
  eps: 1.0e-5
outputs:
  y: T[..., n]
compute: |
  y = layer_norm(alpha * x + beta * other, weight, bias, eps)
reference: |
  z = alpha * x + beta * other
  y = weight * (z - z.mean(-1, keepdims=True)) / np.sqrt(z.var(-1, keepdims=True) + eps)
  y = y if bias is None else y + bias
test:
  ranges:
    eps: [1.0e-6, 0.01]
