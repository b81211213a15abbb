name: dequantize_groups
doc: Multiply each group of codes by its scale, into the type given as dtype.
dtypes:
  Q: [f8e4m3, f8e5m2, i8, u8]
  T: [f32, f16, bf16]
inputs:
  codes: Q[..., (g, c)]
  scale: f32[..., g]
  zero_point: i32[..., g]?
outputs:
  y: T[..., (g, c)]
compute: |
  y = dequantize(codes, scale, zero_point)
reference: |
  group = np.arange(codes.shape[-1]) * scale.shape[-1] // max(codes.shape[-1], 1)
  y = scale[..., group] * (codes.astype(float) - (0 if zero_point is None else zero_point[..., group]))
test:
  sizes:
    g: [1, 2, 5]
