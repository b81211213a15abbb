name: conv_transpose3d
doc: The transpose of conv3d, as in PyTorch, then a bias and an activation; an extra crops one end more.
inputs:
  x: T[..., (g, c), d, h, w]
  weight: T[(g, c), f, q, r, s]
  bias: T[(g, f)]?
constants:
  stride: 1
  padding: 0
  output_padding: 0
  groups: 1
  dilation: 1
  activation: identity
  extra_right: 0
  extra_bottom: 0
  extra_back: 0
  # For the height and the depth, -1 means the same as for the width.
  stride_h: -1
  padding_h: -1
  output_padding_h: -1
  dilation_h: -1
  stride_d: -1
  padding_d: -1
  output_padding_d: -1
  dilation_d: -1
outputs:
  y: T[..., (g, f), l, i, j]
axes:
  g: groups
  l: >-
    (size(d) - 1) * (stride_d if stride_d >= 0 else stride) - 2 * (padding_d if padding_d >= 0 else
    padding) + (dilation_d if dilation_d >= 0 else dilation) * (size(q) - 1) + (output_padding_d if
    output_padding_d >= 0 else output_padding) + 1 - extra_back
  i: >-
    (size(h) - 1) * (stride_h if stride_h >= 0 else stride) - 2 * (padding_h if padding_h >= 0 else
    padding) + (dilation_h if dilation_h >= 0 else dilation) * (size(r) - 1) + (output_padding_h if
    output_padding_h >= 0 else output_padding) + 1 - extra_bottom
  j: (size(w) - 1) * stride - 2 * padding - extra_right + dilation * (size(s) - 1) + output_padding + 1
require:
  - stride >= 1 and padding >= 0 and dilation >= 1 and groups >= 1
  - extra_right >= 0 and extra_bottom >= 0 and extra_back >= 0
  - 0 <= output_padding < maximum(stride, dilation)
  - stride_d != 0 and dilation_d != 0
  - stride_d >= -1 and padding_d >= -1 and dilation_d >= -1 and output_padding_d >= -1
  - >-
    (output_padding_d if output_padding_d >= 0 else output_padding)
    < maximum(stride_d if stride_d >= 0 else stride, dilation_d if dilation_d >= 0 else dilation)
  - stride_h != 0 and dilation_h != 0
  - stride_h >= -1 and padding_h >= -1 and dilation_h >= -1 and output_padding_h >= -1
  - >-
    (output_padding_h if output_padding_h >= 0 else output_padding)
    < maximum(stride_h if stride_h >= 0 else stride, dilation_h if dilation_h >= 0 else dilation)
  - size(q) >= 1 and size(r) >= 1 and size(s) >= 1
  - size(l) >= 1 and size(i) >= 1 and size(j) >= 1
compute: |
  stride_d = stride_d if stride_d >= 0 else stride
  padding_d = padding_d if padding_d >= 0 else padding
  dilation_d = dilation_d if dilation_d >= 0 else dilation
  stride_h = stride_h if stride_h >= 0 else stride
  padding_h = padding_h if padding_h >= 0 else padding
  dilation_h = dilation_h if dilation_h >= 0 else dilation
  # A tap meets x only at whole multiples of the stride.
  spread_d = l + padding_d - q * dilation_d
  spread_h = i + padding_h - r * dilation_h
  spread_w = j + padding - s * dilation
  patch = x.at(d=where(spread_d % stride_d == 0, spread_d // stride_d, -1),
               h=where(spread_h % stride_h == 0, spread_h // stride_h, -1),
               w=where(spread_w % stride == 0, spread_w // stride, -1), outside=0)
  total = dot(patch, weight, over=(c, q, r, s))
  y = activation(total + bias if given(bias) else total)
reference: |
  each = lambda *values: [v if v >= 0 else values[-1] for v in values]
  steps = each(stride_d, stride_h, stride)
  pads = each(padding_d, padding_h, padding)
  gaps = each(dilation_d, dilation_h, dilation)
  tails = each(output_padding_d, output_padding_h, output_padding)
  batch, taps = x.shape[:-4], weight.shape[2:]
  spans = [(size - 1) * step + 1 for size, step in zip(x.shape[-3:], steps)]
  sizes = np.add(spans, tails) + np.multiply(gaps, np.subtract(taps, 1))
  x = x.reshape(*batch, groups, len(weight) // groups, *x.shape[-3:])
  weight = weight.reshape(groups, len(weight) // groups, *weight.shape[1:])
  z = np.zeros((*batch, groups, weight.shape[2], *sizes))
  for tap in np.ndindex(taps):
      starts = np.multiply(tap, gaps)
      place = map(slice, starts, starts + spans, steps)
      z[(..., *place)] += np.einsum("...gcdhw,gcf->...gfdhw", x, weight[(..., *tap)])
  z = z[(..., *map(slice, pads, sizes - pads - [extra_back, extra_bottom, extra_right]))]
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
    output_padding: [0, stride]
    extra_right: [0, 2]
    extra_bottom: [0, 2]
    extra_back: [0, 2]
    stride_d: [1, 3]
    padding_d: [0, 2]
    dilation_d: [1, 3]
    output_padding_d: [0, stride_d]
    stride_h: [1, 3]
    padding_h: [0, 2]
    dilation_h: [1, 3]
    output_padding_h: [0, stride_h]
  cases:
    - args: {x: [[[[1, 2]]]], weight: [[[[[10, 1]]]]], stride: 2}
      expect: {y: [[[[10, 1, 20, 2]]]]}
    - args: {x: [[[[1, 2]]]], weight: [[[[[10, 1]]]]], stride: 2, extra_right: 1}
      expect: {y: [[[[10, 1, 20]]]]}
