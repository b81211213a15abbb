name: linear
doc: activation(x @ weight.T + bias).
inputs:
  x: T[..., k]
  weight: T[n, k]
  bias: T[n]?
constants:
  activation: identity
outputs:
  y: T[..., n]
compute: |
  total = dot(x, weight, over=k)
  y = activation(total + bias if given(bias) else total)
reference: |
  z = x @ weight.T + (0 if bias is None else bias)
  y = {
      "identity": z,
      "relu": np.maximum(z, 0),
      "gelu": z * np.exp(-np.logaddexp(0, -np.sqrt(8 / np.pi) * (z + 0.044715 * z ** 3))),
      "silu": z / (1 + np.exp(-z)),
  }[activation]
build:
  activation: [identity, gelu]
test:
  cases:
    - args: {x: [1, 2], weight: [[3, 4], [-1, 0]], bias: [10, 20]}
      expect: {y: [21, 19]}
