name: dequantize
doc: (codes - zero_point) * scale, in the type given as dtype. All three broadcast.
dtypes:
  Q: [f8e4m3, f8e5m2, i8, u8]
  T: [f32, f16, bf16]
inputs:
  codes: Q
  scale: f32
  zero_point: i32?
outputs:
  y: T
compute: |
  y = (cast(codes, f32) - zero_point if given(zero_point) else codes) * scale
reference: |
  y = scale * (codes.astype(float) - (0 if zero_point is None else zero_point))
