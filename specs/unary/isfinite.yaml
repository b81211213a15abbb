name: isfinite
doc: True where x is neither NaN nor an infinity.
dtypes:
  T: [i8, i16, i32, i64, u8, u16, u32, u64, f8e4m3, f8e5m2, f16, bf16, f32, f64]
inputs:
  x: T
outputs:
  y: bool
compute: |
  y = isfinite(x)
reference: |
  y = np.isfinite(x)
test:
  cases:
    - args: {x: [-.inf, -1, -0.0, 0, 1.0e-40, .inf, .nan]}
      expect: {y: [false, true, true, true, true, false, false]}
