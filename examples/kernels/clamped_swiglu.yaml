name: clamped_swiglu
doc: The gate of gpt-oss's experts. Gates and values alternate along a row, and both are clamped.
dtypes:
  T: [f16, bf16, f32]
inputs:
  x: T[..., (n, pair)]
  bias: T[(n, pair)]
scalars:
  alpha: 1.702
  limit: 7.0
outputs:
  y: T[..., n]
axes:
  pair: 2
compute: |
  biased = x + bias
  gate = minimum(biased.at(pair=0), limit)
  up = clamp(biased.at(pair=1), -limit, limit)
  y = (up + 1) * gate * sigmoid(alpha * gate)
reference: |
  gate = (x + bias)[..., ::2].clip(None, limit)
  up = (x + bias)[..., 1::2].clip(-limit, limit)
  y = (up + 1) * gate / (1 + np.exp(-alpha * gate))
test:
  ranges:
    limit: [1, 7]
