name: avg_pool1d
doc: The mean of each window along one axis; an extra adds padding at one end.
inputs:
  x: T[..., n]
constants:
  kernel_size: int
  stride: int
  padding: 0
  ceil_mode: false
  count_include_pad: true
  extra_right: 0
outputs:
  y: T[..., i]
axes:
  r: kernel_size
  # The last window starts no later than the last element.
  i: >-
    minimum(size(n) + padding - 1, size(n) + 2 * padding + extra_right - size(r) + ceil_mode *
    (stride - 1)) // stride + 1
require:
  - kernel_size >= 1 and stride >= 1
  - 0 <= 2 * padding <= size(r)
  - 0 <= extra_right < size(r) - padding
  - size(n) >= 1 and size(i) >= 1
compute: |
  first_n = i * stride - padding
  patch = x.at(n=first_n + r, outside=0)
  low_n = first_n if count_include_pad else maximum(first_n, 0)
  high_n = minimum(first_n + size(r), size(n) + count_include_pad * (padding + extra_right))
  y = sum(patch, over=r) / (high_n - low_n)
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
  y = pooled(x, -1, kernel_size, stride, padding, extra_right)
test:
  sizes:
    n: [5, 9, 33, 64]
  ranges:
    kernel_size: [2, 5]
    stride: [1, 4]
    padding: [0, kernel_size // 2 + 1]
    ceil_mode: [0, 2]
    count_include_pad: [0, 2]
    extra_right: [0, kernel_size - padding]
  cases:
    - args: {x: [2, 4, 6], kernel_size: 2, stride: 2, padding: 1}
      expect: {y: [1, 5]}
    - args: {x: [2, 4, 6], kernel_size: 2, stride: 2, padding: 1, count_include_pad: false}
      expect: {y: [2, 5]}
    - args: {x: [2, 4, 6], kernel_size: 2, stride: 2, ceil_mode: true}
      expect: {y: [3, 6]}
