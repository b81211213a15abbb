name: rms_norm_fp8
doc: rms_norm, then quantize_rows to the fp8 type given as dtype.
dtypes:
  T: [f16, bf16, f32]
  Q: [f8e4m3, f8e5m2]
inputs:
  x: T[..., n]
  weight: T[n]
scalars:
  eps: 1.0e-6
outputs:
  codes: Q[..., n]
  scale: f32[...]
compute: |
  codes, scale = quantize_rows(rms_norm(x, weight, eps=eps), dtype=Q)
reference: |
  normal = weight * x / np.sqrt(np.square(x).mean(-1, keepdims=True) + eps)
  scale = np.abs(normal).max(-1, initial=1e-12) / {"f8e4m3": 448, "f8e5m2": 57344}[Q]
  codes = normal / scale[..., None]
test:
  ranges:
    eps: [1.0e-6, 0.01]
