name: swiglu
doc: x, gated by the SiLU of gate plus a bias.
dtypes:
  T: [f16, bf16, f32]
inputs:
  x: T[..., n]
  gate: T[..., n]
  bias: T[n]
scalars:
  scale: 1.0
outputs:
  y: T[..., n]
compute: |
  y = scale * x * silu(gate + bias)
