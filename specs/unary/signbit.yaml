name: signbit
doc: True where the sign bit is set, as it is for -0.0.
dtypes:
  T: [i8, i16, i32, i64, u8, u16, u32, u64, f8e4m3, f8e5m2, f16, bf16, f32, f64]
inputs:
  x: T
outputs:
  y: bool
compute: |
  y = signbit(x)
reference: |
  y = np.signbit(x)
test:
  cases:
    - args: {x: [-.inf, -1, -0.0, 0, 1.0e-40, .inf]}
      expect: {y: [true, true, true, false, false, false]}
