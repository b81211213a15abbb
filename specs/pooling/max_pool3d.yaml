name: max_pool3d
doc: The maximum of each window over the last three axes; an extra adds padding at one end.
dtypes:
  T: numbers
inputs:
  x: T[..., d, h, w]
constants:
  kernel_size: int
  stride: int
  padding: 0
  dilation: 1
  ceil_mode: false
  extra_right: 0
  extra_bottom: 0
  extra_back: 0
  # For the height and the depth, -1 means the same as for the width.
  kernel_h: -1
  stride_h: -1
  padding_h: -1
  dilation_h: -1
  kernel_d: -1
  stride_d: -1
  padding_d: -1
  dilation_d: -1
outputs:
  y: T[..., k, i, j]
axes:
  q: kernel_d if kernel_d >= 0 else kernel_size
  r: kernel_h if kernel_h >= 0 else kernel_size
  s: kernel_size
  # The last window starts no later than the last element.
  k: >-
    minimum(size(d) + (padding_d if padding_d >= 0 else padding) - 1, size(d) + 2 * (padding_d if
    padding_d >= 0 else padding) + extra_back - (dilation_d if dilation_d >= 0 else dilation) *
    (size(q) - 1) - 1 + ceil_mode * ((stride_d if stride_d >= 0 else stride) - 1)) // (stride_d if
    stride_d >= 0 else stride) + 1
  i: >-
    minimum(size(h) + (padding_h if padding_h >= 0 else padding) - 1, size(h) + 2 * (padding_h if
    padding_h >= 0 else padding) + extra_bottom - (dilation_h if dilation_h >= 0 else dilation) *
    (size(r) - 1) - 1 + ceil_mode * ((stride_h if stride_h >= 0 else stride) - 1)) // (stride_h if
    stride_h >= 0 else stride) + 1
  j: >-
    minimum(size(w) + padding - 1, size(w) + 2 * padding + extra_right - dilation * (size(s) - 1)
    - 1 + ceil_mode * (stride - 1)) // stride + 1
require:
  - kernel_size >= 1 and stride >= 1 and dilation >= 1
  - kernel_d != 0 and stride_d != 0 and dilation_d != 0
  - kernel_h != 0 and stride_h != 0 and dilation_h != 0
  - 0 <= 2 * (padding_d if padding_d >= 0 else padding) <= size(q)
  - 0 <= extra_back < size(q) - (padding_d if padding_d >= 0 else padding)
  - 0 <= 2 * (padding_h if padding_h >= 0 else padding) <= size(r)
  - 0 <= extra_bottom < size(r) - (padding_h if padding_h >= 0 else padding)
  - 0 <= 2 * padding <= size(s)
  - 0 <= extra_right < size(s) - padding
  - size(d) >= 1 and size(h) >= 1 and size(w) >= 1
  - size(k) >= 1 and size(i) >= 1 and size(j) >= 1
compute: |
  stride_d = stride_d if stride_d >= 0 else stride
  padding_d = padding_d if padding_d >= 0 else padding
  dilation_d = dilation_d if dilation_d >= 0 else dilation
  stride_h = stride_h if stride_h >= 0 else stride
  padding_h = padding_h if padding_h >= 0 else padding
  dilation_h = dilation_h if dilation_h >= 0 else dilation
  patch = x.at(d=k * stride_d + q * dilation_d - padding_d,
               h=i * stride_h + r * dilation_h - padding_h,
               w=j * stride + s * dilation - padding, outside=cast(-inf, T))
  y = max(patch, over=(q, r, s))
reference: |
  lowest = -np.inf if x.dtype.kind == "f" else np.iinfo(x.dtype).min
  def pooled(x, axis, kernel, step, before, gap, extra):
      count, span = x.shape[axis], gap * (kernel - 1) + 1
      last = count + before + extra - span + (step - 1 if ceil_mode else 0)
      windows = [np.arange(a, a + span, gap) for a in range(-before, min(last + 1, count), step)]
      inside = [x.take(at[(at >= 0) & (at < count)], axis) for at in windows]
      return np.stack([part.max(axis, initial=lowest) for part in inside], axis)
  kernel_d = kernel_d if kernel_d >= 0 else kernel_size
  stride_d = stride_d if stride_d >= 0 else stride
  padding_d = padding_d if padding_d >= 0 else padding
  dilation_d = dilation_d if dilation_d >= 0 else dilation
  kernel_h = kernel_h if kernel_h >= 0 else kernel_size
  stride_h = stride_h if stride_h >= 0 else stride
  padding_h = padding_h if padding_h >= 0 else padding
  dilation_h = dilation_h if dilation_h >= 0 else dilation
  y = pooled(x, -1, kernel_size, stride, padding, dilation, extra_right)
  y = pooled(y, -2, kernel_h, stride_h, padding_h, dilation_h, extra_bottom)
  y = pooled(y, -3, kernel_d, stride_d, padding_d, dilation_d, extra_back)
test:
  sizes:
    d: [5, 6]
    h: [5, 8, 7]
    w: [5, 9, 32]
  ranges:
    kernel_size: [2, 5]
    stride: [1, 4]
    padding: [0, kernel_size // 2 + 1]
    dilation: [1, 3]
    ceil_mode: [0, 2]
    extra_right: [0, kernel_size - padding]
    kernel_d: [1, 4]
    stride_d: [1, 3]
    padding_d: [0, kernel_d // 2 + 1]
    dilation_d: [1, 3]
    extra_back: [0, kernel_d - padding_d]
    kernel_h: [1, 4]
    stride_h: [1, 3]
    padding_h: [0, kernel_h // 2 + 1]
    dilation_h: [1, 3]
    extra_bottom: [0, kernel_h - padding_h]
