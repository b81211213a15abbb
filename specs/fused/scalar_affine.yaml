name: scalar_affine
doc: activation(x * scale + bias), where scale and bias are scalars.
inputs:
  x: T
scalars:
  scale: 1.0
  bias: 0.0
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
      "sigmoid": lambda z: 1 / (1 + np.exp(-z)),
      "tanh": lambda z: np.tanh(z),
  }[activation]
  y = f(bias + scale * x)
build:
  activation: [identity, relu, sigmoid, tanh]
test:
  ranges:
    scale: [-2, 2]
    bias: [-2, 2]
