name: neg
doc: The negative of each element; integers wrap.
dtypes:
  T: [i8, i16, i32, i64, u8, u16, u32, u64, f16, bf16, f32, f64, c64, c128]
inputs:
  x: T
outputs:
  y: T
compute: |
  y = -x
reference: |
  y = np.negative(x)
