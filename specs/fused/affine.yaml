name: affine
doc: activation(x * scale + bias), where scale and bias are tensors that broadcast.
inputs:
  x: T
  scale: T
  bias: T
constants:
  activation: identity
outputs:
  y: T
compute: |
  y = activation(x * scale + bias)
reference: |
  f = {
      "identity": lambda z: z,
      "relu": lambda z: np.maximum(z, 0),
      "silu": lambda z: z / (1 + np.exp(-z)),
      "gelu": lambda z: z / (1 + np.exp(-np.sqrt(8 / np.pi) * (z + 0.044715 * z ** 3))),
      "sigmoid": lambda z: 1 / (1 + np.exp(-z)),
  }[activation]
  y = f(bias + scale * x)
build:
  activation: [identity, relu, silu, gelu, sigmoid]
