name: add_projection
doc: Projects a block's result, and adds it to the residual stream.
dtypes:
  T: [f16, bf16, f32]
inputs:
  x: T[b, t, k]
  weight: T[n, k]
  residual: T[b, t, n]
outputs:
  y: T[b, t, n]
compute: |
  y = residual + dot(x, weight, over=k)
