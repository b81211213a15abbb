name: scalar_bitwise_xor
doc: The bits set in exactly one of x and alpha.
dtypes:
  T: [bool, i8, i16, i32, i64, u8, u16, u32, u64]
inputs:
  x: T
scalars:
  alpha: T
outputs:
  y: T
compute: |
  y = x ^ alpha
reference: |
  y = np.bitwise_xor(x, alpha)
