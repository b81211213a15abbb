name: cumsum
doc: The sum of each element and all before it along an axis.
dtypes:
  T: [f16, bf16, f32, f64, i32, i64, u32, u64]
inputs:
  x: T[..., n]
outputs:
  y: T[..., n]
compute: |
  y = cumsum(x, over=n)
reference: |
  y = np.add.accumulate(x, -1, dtype=x.dtype)
test:
  cases:
    - args: {x: [[1, 2, 4, 8], [1, .inf, -.inf, 1]]}
      expect: {y: [[1, 3, 7, 15], [1, .inf, .nan, .nan]]}
    - args: {x: [[1, 2], [4, 8]], axis: 0}
      expect: {y: [[1, 2], [5, 10]]}
