name: gated_fp8
doc: activation(gate) * up / scale, saturated to the fp8 type given as dtype.
dtypes:
  T: [f16, bf16, f32]
  Q: [f8e4m3, f8e5m2]
inputs:
  gate: T
  up: T
  scale: f32
constants:
  activation: silu
outputs:
  y: Q
compute: |
  y = activation(gate) * up / scale
reference: |
  f = {
      "silu": lambda z: z / (1 + np.exp(-z)),
      "gelu": lambda z: z / (1 + np.exp(-np.sqrt(8 / np.pi) * (z + 0.044715 * z ** 3))),
  }[activation]
  y = f(gate) * up / scale
build:
  activation: [silu, gelu]
test:
  ranges:
    scale: [0.01, 2]
