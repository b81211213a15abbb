name: avg_pool2d
doc: The mean of each window over the last two axes; an extra adds padding at one end.
inputs:
  x: T[..., h, w]
constants:
  kernel_size: int
  stride: int
  padding: 0
  ceil_mode: false
  count_include_pad: true
  extra_right: 0
  extra_bottom: 0
  # For the height, -1 means the same as for the width.
  kernel_h: -1
  stride_h: -1
  padding_h: -1
outputs:
  y: T[..., i, j]
axes:
  r: kernel_h if kernel_h >= 0 else kernel_size
  s: kernel_size
  # The last window starts no later than the last element.
  i: >-
    minimum(size(h) + (padding_h if padding_h >= 0 else padding) - 1, size(h) + 2 * (padding_h if
    padding_h >= 0 else padding) + extra_bottom - size(r) + ceil_mode * ((stride_h if stride_h >=
    0 else stride) - 1)) // (stride_h if stride_h >= 0 else stride) + 1
  j: >-
    minimum(size(w) + padding - 1, size(w) + 2 * padding + extra_right - size(s) + ceil_mode *
    (stride - 1)) // stride + 1
require:
  - kernel_size >= 1 and stride >= 1
  - kernel_h != 0 and stride_h != 0
  - 0 <= 2 * (padding_h if padding_h >= 0 else padding) <= size(r)
  - 0 <= extra_bottom < size(r) - (padding_h if padding_h >= 0 else padding)
  - 0 <= 2 * padding <= size(s)
  - 0 <= extra_right < size(s) - padding
  - size(h) >= 1 and size(i) >= 1 and size(w) >= 1 and size(j) >= 1
compute: |
  stride_h = stride_h if stride_h >= 0 else stride
  padding_h = padding_h if padding_h >= 0 else padding
  first_h = i * stride_h - padding_h
  first_w = j * stride - padding
  patch = x.at(h=first_h + r, w=first_w + s, outside=0)
  low_h = first_h if count_include_pad else maximum(first_h, 0)
  high_h = minimum(first_h + size(r), size(h) + count_include_pad * (padding_h + extra_bottom))
  low_w = first_w if count_include_pad else maximum(first_w, 0)
  high_w = minimum(first_w + size(s), size(w) + count_include_pad * (padding + extra_right))
  y = sum(patch, over=(r, s)) / ((high_h - low_h) * (high_w - low_w))
reference: |
  def pooled(x, axis, kernel, step, before, extra):
      count = x.shape[axis]
      end = count + before + extra
      last = end - kernel + (step - 1 if ceil_mode else 0)
      means = []
      for first in range(-before, min(last + 1, count), step):
          at = np.arange(first, min(first + kernel, end))
          inside = at[(at >= 0) & (at < count)]
          means.append(x.take(inside, axis).sum(axis) / len(at if count_include_pad else inside))
      return np.stack(means, axis)
  kernel_h = kernel_h if kernel_h >= 0 else kernel_size
  stride_h = stride_h if stride_h >= 0 else stride
  padding_h = padding_h if padding_h >= 0 else padding
  y = pooled(x, -1, kernel_size, stride, padding, extra_right)
  y = pooled(y, -2, kernel_h, stride_h, padding_h, extra_bottom)
test:
  sizes:
    h: [5, 8, 7]
    w: [5, 9, 32]
  ranges:
    kernel_size: [2, 5]
    stride: [1, 4]
    padding: [0, kernel_size // 2 + 1]
    ceil_mode: [0, 2]
    count_include_pad: [0, 2]
    extra_right: [0, kernel_size - padding]
    kernel_h: [1, 4]
    stride_h: [1, 3]
    padding_h: [0, kernel_h // 2 + 1]
    extra_bottom: [0, kernel_h - padding_h]
  cases:
    - args: {x: [[1, 2, 3], [7, 6, 5]], kernel_size: 2, stride: 1, kernel_h: 1}
      expect: {y: [[1.5, 2.5], [6.5, 5.5]]}
