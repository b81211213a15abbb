name: rms_norm
doc: Divide each row by its root mean square, then multiply by weight + weight_offset and add bias.
inputs:
  x: T[..., n]
  weight: T[n]?
  bias: T[n]?
scalars:
  eps: 1.1920929e-7
  weight_offset: 0.0
outputs:
  y: T[..., n]
compute: |
  normal = x * rsqrt(mean(x * x, over=n) + eps)
  scaled = normal * (weight + weight_offset) if given(weight) else normal
  y = scaled + bias if given(bias) else scaled
reference: |
  y = x / np.sqrt(np.square(x).sum(-1, keepdims=True) / x.shape[-1] + eps)
  y = y * (1 if weight is None else weight + weight_offset) + (0 if bias is None else bias)
test:
  ranges:
    eps: [1.0e-7, 0.01]
