name: minimum
doc: The lesser of x and other; NaN if either is NaN.
dtypes:
  T: [bool, i8, i16, i32, i64, u8, u16, u32, u64, f16, bf16, f32, f64]
inputs:
  x: T
  other: T
outputs:
  y: T
compute: |
  y = minimum(x, other)
reference: |
  y = np.minimum(x, other)
test:
  cases:
    - args: {x: [1, .nan, 1, -.inf], other: [2, 1, .nan, 0]}
      expect: {y: [1, .nan, .nan, -.inf]}
