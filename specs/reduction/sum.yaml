name: sum
doc: The sum along an axis.
dtypes:
  T: [f16, bf16, f32, f64, i32, i64, u32, u64, c64, c128]
inputs:
  x: T[..., n]
outputs:
  y: T[...]
compute: |
  y = sum(x, over=n)
reference: |
  y = np.add.reduce(x, -1, dtype=x.dtype)
test:
  cases:
    - args: {x: [[1, 2, 4], [.inf, 1, -.inf]]}
      expect: {y: [7, .nan]}
    - args: {x: [[[1, 2], [4, 8]], [[16, 32], [64, 128]]], axis: [0, 2], keepdims: true}
      expect: {y: [[[51], [204]]]}
    - args: {x: [[], []]}
      expect: {y: [0, 0]}
