name: conv_transpose1d
doc: The transpose of conv1d, as in PyTorch, then a bias and an activation; an extra crops one end more.
inputs:
  x: T[..., (g, c), w]
  weight: T[(g, c), f, s]
  bias: T[(g, f)]?
constants:
  stride: 1
  padding: 0
  output_padding: 0
  groups: 1
  dilation: 1
  activation: identity
  extra_right: 0
outputs:
  y: T[..., (g, f), j]
axes:
  g: groups
  j: (size(w) - 1) * stride - 2 * padding - extra_right + dilation * (size(s) - 1) + output_padding + 1
require:
  - stride >= 1 and padding >= 0 and dilation >= 1 and groups >= 1
  - extra_right >= 0
  - 0 <= output_padding < maximum(stride, dilation)
  - size(s) >= 1
  - size(j) >= 1
compute: |
  # A tap meets x only at whole multiples of the stride.
  spread_w = j + padding - s * dilation
  patch = x.at(w=where(spread_w % stride == 0, spread_w // stride, -1), outside=0)
  total = dot(patch, weight, over=(c, s))
  y = activation(total + bias if given(bias) else total)
reference: |
  steps, pads, gaps = [stride], [padding], [dilation]
  tails = [output_padding]
  batch, taps = x.shape[:-2], weight.shape[2:]
  spans = [(size - 1) * step + 1 for size, step in zip(x.shape[-1:], steps)]
  sizes = np.add(spans, tails) + np.multiply(gaps, np.subtract(taps, 1))
  x = x.reshape(*batch, groups, len(weight) // groups, *x.shape[-1:])
  weight = weight.reshape(groups, len(weight) // groups, *weight.shape[1:])
  z = np.zeros((*batch, groups, weight.shape[2], *sizes))
  for tap in np.ndindex(taps):
      starts = np.multiply(tap, gaps)
      place = map(slice, starts, starts + spans, steps)
      z[(..., *place)] += np.einsum("...gcw,gcf->...gfw", x, weight[(..., *tap)])
  z = z[(..., *map(slice, pads, sizes - pads - [extra_right]))]
  z = z.reshape(*batch, groups * z.shape[-2], *z.shape[-1:])
  z = z + (0 if bias is None else bias[:, None])
  y = {"identity": z, "relu": np.maximum(z, 0), "silu": z / (1 + np.exp(-z))}[activation]
test:
  sizes:
    c: [1, 3, 8]
    f: [1, 4, 20]
    w: [5, 16, 37]
    s: [1, 3, 2]
  ranges:
    stride: [1, 3]
    padding: [0, 2]
    dilation: [1, 3]
    groups: [1, 4]
    output_padding: [0, stride]
    extra_right: [0, 2]
  cases:
    - args: {x: [[1, 2]], weight: [[[10, 1]]], stride: 2}
      expect: {y: [[10, 1, 20, 2]]}
    - args: {x: [[1, 2]], weight: [[[10, 1]]], stride: 2, extra_right: 1}
      expect: {y: [[10, 1, 20]]}
