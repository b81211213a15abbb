name: gated_residual
doc: activation(gate) * up + residual.
inputs:
  gate: T
  up: T
  residual: T
constants:
  activation: silu
outputs:
  y: T
compute: |
  y = activation(gate) * up + residual
reference: |
  f = {
      "silu": lambda z: z / (1 + np.exp(-z)),
      "gelu": lambda z: z / (1 + np.exp(-np.sqrt(8 / np.pi) * (z + 0.044715 * z ** 3))),
      "sigmoid": lambda z: 1 / (1 + np.exp(-z)),
  }[activation]
  y = residual + f(gate) * up
build:
  activation: [silu, gelu, sigmoid]
