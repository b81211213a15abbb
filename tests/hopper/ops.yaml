name: any_types
dtypes:
  A: [f16, bf16, f8e4m3, f8e5m2, i8, u8, f32]
  B: [f16, bf16, f8e4m3, i8, u8, f32]
  Y: [bf16, f32, f64, i8]
inputs:
  a: A[g, m, k]
  b: B[g, n, k]
  second: B[g, n, k]?
  residual: Y[g, m, n]
outputs:
  y: Y[g, m, n]
compute: |
  total = dot(a, b, over=k, precision=tf32)
  both = total - 2 * dot(a, second, over=k, precision=tf32) if given(second) else total
  y = cast(both, f32) + residual
---
name: picked
doc: Rows of both operands are gathered, and each block of k has scales.
inputs:
  a: i8[t, (g, c)]
  b: i8[u, (g, c)]
  rows: i32[m]
  columns: i32[n]
  scale: f32[m, g]
outputs:
  y: f32[m, n]
compute: |
  zero = cast(0, i8)
  product = dot(a.at(t=rows, outside=zero), b.at(u=columns, outside=zero), over=c)
  y = sum(product * scale, over=g)
---
name: looked_up
doc: A sum of 0, as one past the edge would be, is outside the table.
inputs:
  a: i8[m, k]
  b: i8[n, k]
  table: f32[t]
outputs:
  y: f32[m, n]
compute: |
  y = table.at(t=dot(a, b, over=k) - 128, outside=error)
