name: avg_pool3d
doc: The mean of each window over the last three axes; an extra adds padding at one end.
inputs:
  x: T[..., d, h, w]
constants:
  kernel_size: int
  stride: int
  padding: 0
  ceil_mode: false
  count_include_pad: true
  extra_right: 0
  extra_bottom: 0
  extra_back: 0
  # For the height and the depth, -1 means the same as for the width.
  kernel_h: -1
  stride_h: -1
  padding_h: -1
  kernel_d: -1
  stride_d: -1
  padding_d: -1
outputs:
  y: T[..., k, i, j]
axes:
  q: kernel_d if kernel_d >= 0 else kernel_size
  r: kernel_h if kernel_h >= 0 else kernel_size
  s: kernel_size
  # The last window starts no later than the last element.
  k: >-
    minimum(size(d) + (padding_d if padding_d >= 0 else padding) - 1, size(d) + 2 * (padding_d if
    padding_d >= 0 else padding) + extra_back - size(q) + ceil_mode * ((stride_d if stride_d >= 0
    else stride) - 1)) // (stride_d if stride_d >= 0 else stride) + 1
  i: >-
    minimum(size(h) + (padding_h if padding_h >= 0 else padding) - 1, size(h) + 2 * (padding_h if
    padding_h >= 0 else padding) + extra_bottom - size(r) + ceil_mode * ((stride_h if stride_h >=
    0 else stride) - 1)) // (stride_h if stride_h >= 0 else stride) + 1
  j: >-
    minimum(size(w) + padding - 1, size(w) + 2 * padding + extra_right - size(s) + ceil_mode *
    (stride - 1)) // stride + 1
require:
  - kernel_size >= 1 and stride >= 1
  - kernel_d != 0 and stride_d != 0
  - kernel_h != 0 and stride_h != 0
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
  stride_h = stride_h if stride_h >= 0 else stride
  padding_h = padding_h if padding_h >= 0 else padding
  first_d = k * stride_d - padding_d
  first_h = i * stride_h - padding_h
  first_w = j * stride - padding
  patch = x.at(d=first_d + q, h=first_h + r, w=first_w + s, outside=0)
  low_d = first_d if count_include_pad else maximum(first_d, 0)
  high_d = minimum(first_d + size(q), size(d) + count_include_pad * (padding_d + extra_back))
  low_h = first_h if count_include_pad else maximum(first_h, 0)
  high_h = minimum(first_h + size(r), size(h) + count_include_pad * (padding_h + extra_bottom))
  low_w = first_w if count_include_pad else maximum(first_w, 0)
  high_w = minimum(first_w + size(s), size(w) + count_include_pad * (padding + extra_right))
  y = sum(patch, over=(q, r, s)) / ((high_d - low_d) * (high_h - low_h) * (high_w - low_w))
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
  kernel_d = kernel_d if kernel_d >= 0 else kernel_size
  stride_d = stride_d if stride_d >= 0 else stride
  padding_d = padding_d if padding_d >= 0 else padding
  kernel_h = kernel_h if kernel_h >= 0 else kernel_size
  stride_h = stride_h if stride_h >= 0 else stride
  padding_h = padding_h if padding_h >= 0 else padding
  y = pooled(x, -1, kernel_size, stride, padding, extra_right)
  y = pooled(y, -2, kernel_h, stride_h, padding_h, extra_bottom)
  y = pooled(y, -3, kernel_d, stride_d, padding_d, extra_back)
test:
  sizes:
    d: [5, 6]
    h: [5, 8, 7]
    w: [5, 9, 32]
  ranges:
    kernel_size: [2, 5]
    stride: [1, 4]
    padding: [0, kernel_size // 2 + 1]
    ceil_mode: [0, 2]
    count_include_pad: [0, 2]
    extra_right: [0, kernel_size - padding]
    kernel_d: [1, 4]
    stride_d: [1, 3]
    padding_d: [0, kernel_d // 2 + 1]
    extra_back: [0, kernel_d - padding_d]
    kernel_h: [1, 4]
    stride_h: [1, 3]
    padding_h: [0, kernel_h // 2 + 1]
    extra_bottom: [0, kernel_h - padding_h]
