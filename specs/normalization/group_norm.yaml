name: group_norm
doc: Normalise each group of channels over all positions, scale and shift, then apply activation.
inputs:
  x: T[b, (g, c), ...]
  weight: T[(g, c)]?
  bias: T[(g, c)]?
scalars:
  num_groups: int
  eps: 1.0e-5
constants:
  activation: identity
outputs:
  y: T[b, (g, c), ...]
axes:
  g: num_groups
require:
  - num_groups >= 1
compute: |
  normal = (x - mean(x, over=(c, ...))) * rsqrt(var(x, over=(c, ...)) + eps)
  scaled = normal * weight if given(weight) else normal
  y = activation(scaled + bias if given(bias) else scaled)
reference: |
  rows = x.reshape(len(x), num_groups, np.prod(x.shape[1:]) // num_groups)
  rows = (rows - rows.mean(2, keepdims=True)) / np.sqrt(rows.var(2, keepdims=True) + eps)
  z = np.moveaxis(rows.reshape(x.shape), 1, -1) * (1 if weight is None else weight)
  z = np.moveaxis(z if bias is None else z + bias, -1, 1)
  y = {"identity": z, "silu": z / (1 + np.exp(-z))}[activation]
build:
  activation: [identity, silu]
test:
  sizes:
    c: [1, 4, 10]
  ranges:
    num_groups: [1, 5]
    eps: [1.0e-6, 0.01]
