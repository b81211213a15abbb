name: scalar_minimum
doc: The lesser of x and alpha; NaN if either is NaN.
dtypes:
  T: [bool, i8, i16, i32, i64, u8, u16, u32, u64, f16, bf16, f32, f64]
inputs:
  x: T
scalars:
  alpha: T
outputs:
  y: T
compute: |
  y = minimum(x, alpha)
reference: |
  y = np.minimum(x, alpha)
test:
  cases:
    - args: {x: [0, 2, .nan], alpha: 1}
      expect: {y: [0, 1, .nan]}
