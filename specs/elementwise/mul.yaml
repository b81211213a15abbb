name: mul
doc: The product x * other; integers wrap, and bools give their and.
dtypes:
  T: [bool, i8, i16, i32, i64, u8, u16, u32, u64, f16, bf16, f32, f64, c64, c128]
inputs:
  x: T
  other: T
outputs:
  y: T
compute: |
  y = x * other
reference: |
  y = np.multiply(x, other)
test:
  cases:
    - args: {x: [2, -1, 0], other: [3, .inf, .inf]}
      expect: {y: [6, -.inf, .nan]}
