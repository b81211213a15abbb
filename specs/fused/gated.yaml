name: gated
doc: activation(gate) * up, as in SwiGLU, GeGLU, ReGLU and GLU.
inputs:
  gate: T
  up: T
constants:
  activation: silu
outputs:
  y: T
compute: |
  y = activation(gate) * up
reference: |
  import math
  f = {
      "silu": lambda z: z / (1 + np.exp(-z)),
      "gelu": lambda z: z / (1 + np.exp(-np.sqrt(8 / np.pi) * (z + 0.044715 * z ** 3))),
      "gelu_erf": lambda z: z / 2 * np.vectorize(math.erfc, otypes=[float])(-z / math.sqrt(2)),
      "relu": lambda z: np.maximum(z, 0),
      "sigmoid": lambda z: 1 / (1 + np.exp(-z)),
  }[activation]
  y = f(gate) * up
build:
  activation: [silu, gelu, gelu_erf, relu, sigmoid]
test:
  cases:
    - args: {gate: [-1000, 0, 1000], up: [2, 2, 2]}
      expect: {y: [0, 0, 2000]}
