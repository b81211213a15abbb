name: add_activation
doc: activation(x + other), as at the end of a residual block.
inputs:
  x: T
  other: T
constants:
  activation: relu
outputs:
  y: T
compute: |
  y = activation(x + other)
reference: |
  f = {
      "relu": lambda z: np.maximum(z, 0),
      "gelu": lambda z: z / (1 + np.exp(-np.sqrt(8 / np.pi) * (z + 0.044715 * z ** 3))),
      "silu": lambda z: z / (1 + np.exp(-z)),
  }[activation]
  y = f(x + other)
build:
  activation: [relu, gelu, silu]
