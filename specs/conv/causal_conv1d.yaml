name: causal_conv1d
doc: Convolve each channel over the present and the past, then add a bias and apply an activation.
inputs:
  x: T[..., c, t]
  weight: T[c, r]
  bias: T[c]?
constants:
  activation: identity
outputs:
  y: T[..., c, t]
compute: |
  past = x.at(t=t + r - (size(r) - 1), outside=0)
  total = sum(past * weight, over=r)
  y = activation(total + bias if given(bias) else total)
reference: |
  z = np.zeros_like(x) + (0 if bias is None else bias[:, None])
  for lag in range(min(weight.shape[1], x.shape[-1])):
      z[..., lag:] += x[..., :x.shape[-1] - lag] * weight[:, -1 - lag, None]
  y = {"identity": z, "silu": z / (1 + np.exp(-z))}[activation]
build:
  activation: [identity, silu]
test:
  sizes:
    r: [4, 1, 2, 9]
  cases:
    - args: {x: [[1, 2, 3]], weight: [[10, 1]]}
      expect: {y: [[1, 12, 23]]}
