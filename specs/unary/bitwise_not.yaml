name: bitwise_not
doc: Flip every bit; for bools, the logical not.
dtypes:
  T: [bool, i8, i16, i32, i64, u8, u16, u32, u64]
inputs:
  x: T
outputs:
  y: T
compute: |
  y = ~x
reference: |
  y = np.invert(x)
