name: bias_activation
doc: Add a bias along one axis, then apply an activation.
inputs:
  x: T[..., n]
  bias: T[n]
constants:
  activation: gelu
outputs:
  y: T[..., n]
compute: |
  y = activation(x + bias)
reference: |
  import math
  f = {
      "gelu": lambda z: z / (1 + np.exp(-np.sqrt(8 / np.pi) * (z + 0.044715 * z ** 3))),
      "gelu_erf": lambda z: z / 2 * np.vectorize(math.erfc, otypes=[float])(-z / math.sqrt(2)),
      "relu": lambda z: np.maximum(z, 0),
      "silu": lambda z: z / (1 + np.exp(-z)),
  }[activation]
  y = f(x + bias)
build:
  activation: [gelu, gelu_erf, relu, silu]
