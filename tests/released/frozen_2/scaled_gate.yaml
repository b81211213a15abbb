name: scaled_gate
doc: A product with an optional bias, through SiLU, and the mean of each of its rows.
dtypes:
  T: [bf16]
inputs:
  x: T[m, k]
  weight: T[n, k]
  bias: T[n]?
scalars:
  scale: 1.0
outputs:
  y: T[m, n]
  centre: f32[m]
compute: |
  total = dot(x, weight, over=k) * scale
  y = silu(total + bias if given(bias) else total)
  centre = mean(x, over=k)
