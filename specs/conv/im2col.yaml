name: im2col
doc: Each window of each image as one column, as PyTorch's unfold gives them.
dtypes:
  T: all
inputs:
  x: T[..., c, h, w]
constants:
  kernel_size: int
  dilation: 1
  padding: 0
  stride: 1
  # For the height, -1 means the same as for the width.
  kernel_h: -1
  dilation_h: -1
  padding_h: -1
  stride_h: -1
outputs:
  y: T[..., (c, r, s), (i, j)]
axes:
  r: kernel_h if kernel_h >= 0 else kernel_size
  s: kernel_size
  i: >-
    (size(h) + 2 * (padding_h if padding_h >= 0 else padding) - (dilation_h if dilation_h >= 0
    else dilation) * (size(r) - 1) - 1) // (stride_h if stride_h >= 0 else stride) + 1
  j: (size(w) + 2 * padding - dilation * (size(s) - 1) - 1) // stride + 1
require:
  - kernel_size >= 1 and dilation >= 1 and padding >= 0 and stride >= 1
  - kernel_h != 0 and dilation_h != 0 and stride_h != 0
  - size(i) >= 1 and size(j) >= 1
compute: |
  dilation_h = dilation_h if dilation_h >= 0 else dilation
  padding_h = padding_h if padding_h >= 0 else padding
  stride_h = stride_h if stride_h >= 0 else stride
  y = x.at(h=i * stride_h + r * dilation_h - padding_h,
           w=j * stride + s * dilation - padding, outside=cast(0, T))
reference: |
  kernel_h = kernel_h if kernel_h >= 0 else kernel_size
  dilation_h = dilation_h if dilation_h >= 0 else dilation
  padding_h = padding_h if padding_h >= 0 else padding
  stride_h = stride_h if stride_h >= 0 else stride
  padded = np.pad(x, [(0, 0)] * (x.ndim - 2) + [(padding_h, padding_h), (padding, padding)])
  spans = dilation_h * (kernel_h - 1) + 1, dilation * (kernel_size - 1) + 1
  windows = np.lib.stride_tricks.sliding_window_view(padded, spans, axis=(-2, -1))
  windows = windows[..., ::stride_h, ::stride, ::dilation_h, ::dilation]
  *batch, channels, rows, columns, _, _ = windows.shape
  shape = *batch, channels * kernel_h * kernel_size, rows * columns
  y = np.moveaxis(windows, (-2, -1), (-4, -3)).reshape(shape)
test:
  sizes:
    c: [1, 3]
    h: [5, 8, 7]
    w: [5, 9, 32]
  ranges:
    kernel_size: [1, 4]
    dilation: [1, 3]
    padding: [0, 3]
    stride: [1, 4]
    kernel_h: [1, 4]
    dilation_h: [1, 3]
    padding_h: [0, 3]
    stride_h: [1, 4]
  cases:
    - args: {x: [[[1, 2, 3], [4, 5, 6]]], kernel_size: 2}
      expect: {y: [[1, 2], [2, 3], [4, 5], [5, 6]]}
