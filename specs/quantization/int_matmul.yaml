name: int_matmul
doc: The exact product of matrices of 8-bit integers, whose batch axes broadcast.
dtypes:
  A: [i8, u8]
  B: [i8, u8]
inputs:
  a: A[..., m, k]
  b: B[..., k, n]
outputs:
  y: i32[..., m, n]
compute: |
  y = dot(a, b, over=k)
reference: |
  y = a.astype(np.int64) @ b.astype(np.int64)
