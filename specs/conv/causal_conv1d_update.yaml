name: causal_conv1d_update
doc: One step of causal_conv1d; state holds each channel's latest inputs, and x joins it last.
inputs:
  x: T[..., c]
  weight: T[c, r]
  bias: T[c]?
updates:
  state: T[..., c, r]
constants:
  activation: identity
outputs:
  y: T[..., c]
require:
  - size(r) >= 1
compute: |
  state = where(r == size(r) - 1, x, state.at(r=r + 1, outside=0))
  total = sum(state * weight, over=r)
  y = activation(total + bias if given(bias) else total)
reference: |
  state = np.roll(state, -1, -1)
  state[..., -1] = x
  z = np.einsum("...cr,cr->...c", state, weight) + (0 if bias is None else bias)
  y = {"identity": z, "silu": z / (1 + np.exp(-z))}[activation]
build:
  activation: [identity, silu]
test:
  sizes:
    r: [4, 1, 2, 9]
  cases:
    - args: {x: [3], weight: [[10, 1]], state: [[1, 2]]}
      expect: {y: [23], state: [[2, 3]]}
