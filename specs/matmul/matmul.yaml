name: matmul
doc: The product of matrices, whose batch axes broadcast. Pass a transposed view for a transpose.
dtypes:
  T: [f16, bf16, f32, f64, i32, i64]
inputs:
  a: T[..., m, k]
  b: T[..., k, n]
constants:
  precision: full
outputs:
  y: T[..., m, n]
compute: |
  y = dot(a, b, over=k, precision=precision)
reference: |
  y = a @ b
test:
  cases:
    - args: {a: [[1, 2], [3, 4]], b: [[1, 0, -1], [0, 2, 1]]}
      expect: {y: [[1, 4, 1], [3, 8, 1]]}
