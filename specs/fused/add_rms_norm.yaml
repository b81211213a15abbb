name: add_rms_norm
doc: rms_norm of x + residual, and that sum.
inputs:
  x: T[..., n]
  residual: T[..., n]
  weight: T[n]
scalars:
  eps: 1.0e-6
  weight_offset: 0.0
outputs:
  y: T[..., n]
  total: T[..., n]
compute: |
  total = x + residual
  y = rms_norm(total, weight, eps=eps, weight_offset=weight_offset)
reference: |
  total = x + residual
  y = (weight + weight_offset) * total / np.sqrt(np.square(total).mean(-1, keepdims=True) + eps)
test:
  ranges:
    eps: [1.0e-6, 0.01]
