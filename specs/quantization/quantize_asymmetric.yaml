name: quantize_asymmetric
doc: Spread each row's range, with 0, over u8, so that x is about (codes - zero_point) * scale.
dtypes:
  T: [f16, bf16, f32]
inputs:
  x: T[..., n]
outputs:
  codes: u8[..., n]
  scale: f32[...]
  zero_point: i32[...]
compute: |
  low = minimum(min(x, over=n), 0)
  scale = maximum(maximum(max(x, over=n), 0) - low, 1e-12) / 255
  zero_point = cast(rint(-low / scale), i32)
  codes = quantize(x, scale, zero_point, dtype=u8)
reference: |
  low, high = x.min(-1, initial=0), x.max(-1, initial=0)
  scale = np.clip(high - low, 1e-12, None) / 255
  zero_point = np.round(-low / scale)
  codes = np.round(x / scale[..., None]) + zero_point[..., None]
test:
  cases:
    - args: {x: [-10, 0, 3.2, 500]}
      expect: {codes: [0, 5, 7, 255], scale: 2, zero_point: 5}
