name: add
doc: The sum x + other; integers wrap, and bools give their or.
dtypes:
  T: [bool, i8, i16, i32, i64, u8, u16, u32, u64, f16, bf16, f32, f64, c64, c128]
inputs:
  x: T
  other: T
outputs:
  y: T
compute: |
  y = x + other
reference: |
  y = np.add(x, other)
test:
  cases:
    - args: {x: [1, .inf, .inf], other: [2, 1, -.inf]}
      expect: {y: [3, .inf, .nan]}
