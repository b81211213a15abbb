name: gated_packed
doc: An activation of the first half of each row, times the second half.
inputs:
  x: T[..., (half, n)]
constants:
  activation: silu
outputs:
  y: T[..., n]
axes:
  half: 2
compute: |
  y = activation(x.at(half=0)) * x.at(half=1)
reference: |
  import math
  f = {
      "silu": lambda z: z / (1 + np.exp(-z)),
      "gelu": lambda z: z / (1 + np.exp(-np.sqrt(8 / np.pi) * (z + 0.044715 * z ** 3))),
      "gelu_erf": lambda z: z / 2 * np.vectorize(math.erfc, otypes=[float])(-z / math.sqrt(2)),
      "relu": lambda z: np.maximum(z, 0),
      "sigmoid": lambda z: 1 / (1 + np.exp(-z)),
  }[activation]
  gate, up = np.split(x, 2, -1)
  y = f(gate) * up
build:
  activation: [silu, gelu, gelu_erf, relu, sigmoid]
