name: scalar_mul
doc: The product x * alpha; integers wrap, and bools give their and.
dtypes:
  T: [bool, i8, i16, i32, i64, u8, u16, u32, u64, f16, bf16, f32, f64]
inputs:
  x: T
scalars:
  alpha: T
outputs:
  y: T
compute: |
  y = x * alpha
reference: |
  y = np.multiply(x, alpha)
