name: isinf
doc: True where x is an infinity of either sign.
dtypes:
  T: [i8, i16, i32, i64, u8, u16, u32, u64, f8e4m3, f8e5m2, f16, bf16, f32, f64]
inputs:
  x: T
outputs:
  y: bool
compute: |
  y = isinf(x)
reference: |
  y = np.isinf(x)
test:
  cases:
    - args: {x: [-.inf, -1, -0.0, 0, 1.0e-40, .inf, .nan]}
      expect: {y: [true, false, false, false, false, true, false]}
