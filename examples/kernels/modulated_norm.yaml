name: modulated_norm
doc: >-
  Adaptive layer norm, as in the diffusion transformers FLUX and Wan. A block's result is gated into
  the residual stream, and the sum is normalised, scaled and shifted by each sample's conditioning.
dtypes:
  T: [f16, bf16, f32]
inputs:
  x: T[b, t, n]
  residual: T[b, t, n]
  conditioning: T[b, (part, n)]
scalars:
  eps: 1.0e-6
outputs:
  total: T[b, t, n]
  y: T[b, t, n]
axes:
  part: 3
compute: |
  gate = conditioning.at(part=0)
  shift = conditioning.at(part=1)
  scale = conditioning.at(part=2)
  total = residual + gate * x
  y = (total - mean(total, over=n)) * rsqrt(var(total, over=n) + eps) * (1 + scale) + shift
reference: |
  gate, shift, scale = np.split(conditioning[:, None], 3, -1)
  total = residual + gate * x
  centred = total - total.mean(-1, keepdims=True)
  y = centred / np.sqrt(np.square(centred).mean(-1, keepdims=True) + eps) * (1 + scale) + shift
test:
  ranges:
    eps: [1.0e-6, 0.01]
