name: sub
doc: The difference x - other; integers wrap.
dtypes:
  T: [i8, i16, i32, i64, u8, u16, u32, u64, f16, bf16, f32, f64, c64, c128]
inputs:
  x: T
  other: T
outputs:
  y: T
compute: |
  y = x - other
reference: |
  y = np.subtract(x, other)
test:
  cases:
    - args: {x: [1, 1, .inf], other: [3, .inf, .inf]}
      expect: {y: [-2, -.inf, .nan]}
