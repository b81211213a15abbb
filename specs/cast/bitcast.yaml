name: bitcast
doc: Read each element's bits as the type given as dtype, which must be of the same size.
dtypes:
  T: [i8, i16, i32, i64, u8, u16, u32, u64, f8e4m3, f8e5m2, f16, bf16, f32, f64]
  U: [i8, i16, i32, i64, u8, u16, u32, u64, f8e4m3, f8e5m2, f16, bf16, f32, f64]
inputs:
  x: T
outputs:
  y: U
compute: |
  y = bitcast(x, U)
# No reference: it would see x as f64, and the answer depends on the type that x is stored in.
