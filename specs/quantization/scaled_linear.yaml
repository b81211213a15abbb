name: scaled_linear
doc: A linear layer on codes, with a scale for each row of x and of weight, into the type dtype.
dtypes:
  Q: [f8e4m3, f8e5m2, i8]
  T: [bf16, f16, f32]
inputs:
  x: Q[..., k]
  weight: Q[n, k]
  x_scale: f32[...]
  weight_scale: f32[n]
  bias: T[n]?
outputs:
  y: T[..., n]
compute: |
  total = dot(x, weight, over=k) * x_scale * weight_scale
  y = total + bias if given(bias) else total
reference: |
  total = x.astype(float) @ weight.astype(float).T
  y = total * x_scale[..., None] * weight_scale + (0 if bias is None else bias)
