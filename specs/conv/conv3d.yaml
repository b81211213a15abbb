name: conv3d
doc: A 3-D convolution as in PyTorch, then a bias and an activation; an extra pads one end more.
inputs:
  x: T[..., (g, c), d, h, w]
  weight: T[(g, f), c, q, r, s]
  bias: T[(g, f)]?
constants:
  stride: 1
  padding: 0
  dilation: 1
  groups: 1
  activation: identity
  extra_right: 0
  extra_bottom: 0
  extra_back: 0
  # For the height and the depth, -1 means the same as for the width.
  stride_h: -1
  padding_h: -1
  dilation_h: -1
  stride_d: -1
  padding_d: -1
  dilation_d: -1
outputs:
  y: T[..., (g, f), l, i, j]
axes:
  g: groups
  l: >-
    (size(d) + 2 * (padding_d if padding_d >= 0 else padding) + extra_back - (dilation_d if
    dilation_d >= 0 else dilation) * (size(q) - 1) - 1) // (stride_d if stride_d >= 0 else stride) +
    1
  i: >-
    (size(h) + 2 * (padding_h if padding_h >= 0 else padding) + extra_bottom - (dilation_h if
    dilation_h >= 0 else dilation) * (size(r) - 1) - 1) // (stride_h if stride_h >= 0 else stride) +
    1
  j: (size(w) + 2 * padding + extra_right - dilation * (size(s) - 1) - 1) // stride + 1
require:
  - stride >= 1 and padding >= 0 and dilation >= 1 and groups >= 1
  - extra_right >= 0 and extra_bottom >= 0 and extra_back >= 0
  - stride_d != 0 and dilation_d != 0
  - stride_d >= -1 and padding_d >= -1 and dilation_d >= -1
  - stride_h != 0 and dilation_h != 0
  - stride_h >= -1 and padding_h >= -1 and dilation_h >= -1
  - size(q) >= 1 and size(r) >= 1 and size(s) >= 1
  - size(l) >= 1 and size(i) >= 1 and size(j) >= 1
compute: |
  stride_d = stride_d if stride_d >= 0 else stride
  padding_d = padding_d if padding_d >= 0 else padding
  dilation_d = dilation_d if dilation_d >= 0 else dilation
  stride_h = stride_h if stride_h >= 0 else stride
  padding_h = padding_h if padding_h >= 0 else padding
  dilation_h = dilation_h if dilation_h >= 0 else dilation
  patch = x.at(d=l * stride_d + q * dilation_d - padding_d,
               h=i * stride_h + r * dilation_h - padding_h,
               w=j * stride + s * dilation - padding, outside=0)
  total = dot(patch, weight, over=(c, q, r, s))
  y = activation(total + bias if given(bias) else total)
reference: |
  each = lambda *values: [v if v >= 0 else values[-1] for v in values]
  steps = each(stride_d, stride_h, stride)
  pads = each(padding_d, padding_h, padding)
  gaps = each(dilation_d, dilation_h, dilation)
  batch, taps = x.shape[:-4], weight.shape[2:]
  extras = extra_back, extra_bottom, extra_right
  margins = [(pad, pad + extra) for pad, extra in zip(pads, extras)]
  x = np.pad(x, [(0, 0)] * (len(batch) + 1) + margins)
  x = x.reshape(*batch, groups, weight.shape[1], *x.shape[-3:])
  spans = [gap * (count - 1) + 1 for gap, count in zip(gaps, taps)]
  windows = np.lib.stride_tricks.sliding_window_view(x, spans, range(-3, 0))
  windows = windows[(..., *(slice(None, None, step) for step in steps + gaps))]
  weight = weight.reshape(groups, len(weight) // groups, *weight.shape[1:])
  z = np.einsum("...gclijqrs,gfcqrs->...gflij", windows, weight)
  z = z.reshape(*batch, groups * z.shape[-4], *z.shape[-3:])
  z = z + (0 if bias is None else bias[:, None, None, None])
  y = {"identity": z, "relu": np.maximum(z, 0), "silu": z / (1 + np.exp(-z))}[activation]
test:
  sizes:
    c: [1, 3, 8]
    f: [1, 4, 20]
    d: [3, 4]
    h: [4, 5]
    w: [5, 8]
    q: [1, 2]
    r: [2, 1]
    s: [1, 3, 2]
  ranges:
    stride: [1, 3]
    padding: [0, 2]
    dilation: [1, 3]
    groups: [1, 4]
    extra_right: [0, 2]
    extra_bottom: [0, 2]
    extra_back: [0, 2]
    stride_d: [1, 3]
    padding_d: [0, 2]
    dilation_d: [1, 3]
    stride_h: [1, 3]
    padding_h: [0, 2]
    dilation_h: [1, 3]
  cases:
    - args: {x: [[[[1, 2, 3]]]], weight: [[[[[10, 1]]]]], extra_right: 1}
      expect: {y: [[[[12, 23, 30]]]]}
