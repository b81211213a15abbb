name: bitwise_or
doc: The bits set in x, in other or in both.
dtypes:
  T: [bool, i8, i16, i32, i64, u8, u16, u32, u64]
inputs:
  x: T
  other: T
outputs:
  y: T
compute: |
  y = x | other
reference: |
  y = np.bitwise_or(x, other)
