name: conv1d
doc: A 1-D convolution as in PyTorch, then a bias and an activation; an extra pads one end more.
inputs:
  x: T[..., (g, c), w]
  weight: T[(g, f), c, s]
  bias: T[(g, f)]?
constants:
  stride: 1
  padding: 0
  dilation: 1
  groups: 1
  activation: identity
  extra_right: 0
outputs:
  y: T[..., (g, f), j]
axes:
  g: groups
  j: (size(w) + 2 * padding + extra_right - dilation * (size(s) - 1) - 1) // stride + 1
require:
  - stride >= 1 and padding >= 0 and dilation >= 1 and groups >= 1
  - extra_right >= 0
  - size(s) >= 1
  - size(j) >= 1
compute: |
  patch = x.at(w=j * stride + s * dilation - padding, outside=0)
  total = dot(patch, weight, over=(c, s))
  y = activation(total + bias if given(bias) else total)
reference: |
  steps, pads, gaps = [stride], [padding], [dilation]
  batch, taps = x.shape[:-2], weight.shape[2:]
  margins = [(pad, pad + extra) for pad, extra in zip(pads, [extra_right])]
  x = np.pad(x, [(0, 0)] * (len(batch) + 1) + margins)
  x = x.reshape(*batch, groups, weight.shape[1], *x.shape[-1:])
  spans = [gap * (count - 1) + 1 for gap, count in zip(gaps, taps)]
  windows = np.lib.stride_tricks.sliding_window_view(x, spans, range(-1, 0))
  windows = windows[(..., *(slice(None, None, step) for step in steps + gaps))]
  weight = weight.reshape(groups, len(weight) // groups, *weight.shape[1:])
  z = np.einsum("...gcjs,gfcs->...gfj", windows, weight)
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
    extra_right: [0, 2]
  cases:
    - args: {x: [[1, 2, 3]], weight: [[[10, 1]]], extra_right: 1}
      expect: {y: [[12, 23, 30]]}
