name: gated_linear
doc: activation(x @ gate.T) * (x @ up.T), where weight holds the rows of gate and then those of up.
inputs:
  x: T[..., k]
  weight: T[(half, n), k]
constants:
  activation: silu
outputs:
  y: T[..., n]
axes:
  half: 2
compute: |
  gate = dot(x, weight.at(half=0), over=k)
  up = dot(x, weight.at(half=1), over=k)
  y = activation(gate) * up
reference: |
  z, up = np.split(x @ weight.T, 2, -1)
  slope = {"silu": z, "gelu": np.sqrt(8 / np.pi) * (z + 0.044715 * z ** 3)}[activation]
  y = z / (1 + np.exp(-slope)) * up
