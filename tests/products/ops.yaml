name: mixed
dtypes:
  A: [f16, bf16, f8e4m3, f8e5m2, i8, u8, f32, f64, i16, i64]
  B: [f16, bf16, f8e4m3, f8e5m2, i8, u8, f32, f64, i16, i64]
inputs:
  a: A[g, m, k]
  b: B[g, n, k]
constants:
  precision: full
outputs:
  y: f64[g, m, n]
compute: |
  y = dot(a, b, over=k, precision=precision)
---
name: two_dots
inputs:
  a: T[g, m, k]
  b: T[g, n, k]
  c: T[g, n, k]
outputs:
  y: f32[g, m, n]
compute: |
  y = dot(a, b, over=k) - 1024 * dot(c, a, over=k) + m
---
name: shifted
doc: Its operands are not 0 where their tensors are, so padding must be cleared after the formula.
inputs:
  a: T[g, m, k]
  b: T[g, n, k]
outputs:
  y: f32[g, m, n]
compute: |
  y = dot(cast(a + 1, T), cast(b - k % 3, T), over=k)
---
name: scaled
dtypes:
  Q: [f8e4m3, i8, bf16]
inputs:
  a: Q[m, (g, c)]
  b: Q[n, (g, c)]
  p: f32[m, g]
  q: f32[n, g]
outputs:
  y: f32[m, n]
compute: |
  y = sum(q * dot(a, b, over=c) * p, over=g)
---
name: fill_cache
inputs: {x: "T[m, k]", weight: "T[n, k]", slots: "i32[m]"}
updates: {cache: "T[s, n]"}
compute: cache.put(dot(x, weight, over=k), s=slots)
