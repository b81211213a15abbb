name: bitwise_and
doc: The bits set in both x and other.
dtypes:
  T: [bool, i8, i16, i32, i64, u8, u16, u32, u64]
inputs:
  x: T
  other: T
outputs:
  y: T
compute: |
  y = x & other
reference: |
  y = np.bitwise_and(x, other)
