name: layer_norm
doc: Give each row mean 0 and variance 1, then multiply by weight + weight_offset and add bias.
inputs:
  x: T[..., n]
  weight: T[n]?
  bias: T[n]?
scalars:
  eps: 1.0e-5
  weight_offset: 0.0
outputs:
  y: T[..., n]
compute: |
  normal = (x - mean(x, over=n)) * rsqrt(var(x, over=n) + eps)
  scaled = normal * (weight + weight_offset) if given(weight) else normal
  y = scaled + bias if given(bias) else scaled
reference: |
  y = (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + eps)
  y = y * (1 if weight is None else weight + weight_offset) + (0 if bias is None else bias)
test:
  ranges:
    eps: [1.0e-6, 0.01]
