name: max_pool1d
doc: The maximum of each window along one axis; an extra adds padding at one end.
dtypes:
  T: numbers
inputs:
  x: T[..., n]
constants:
  kernel_size: int
  stride: int
  padding: 0
  dilation: 1
  ceil_mode: false
  extra_right: 0
outputs:
  y: T[..., i]
axes:
  r: kernel_size
  # The last window starts no later than the last element.
  i: >-
    minimum(size(n) + padding - 1, size(n) + 2 * padding + extra_right - dilation * (size(r) - 1)
    - 1 + ceil_mode * (stride - 1)) // stride + 1
require:
  - kernel_size >= 1 and stride >= 1 and dilation >= 1
  - 0 <= 2 * padding <= size(r)
  - 0 <= extra_right < size(r) - padding
  - size(n) >= 1 and size(i) >= 1
compute: |
  patch = x.at(n=i * stride + r * dilation - padding, outside=cast(-inf, T))
  y = max(patch, over=r)
reference: |
  lowest = -np.inf if x.dtype.kind == "f" else np.iinfo(x.dtype).min
  def pooled(x, axis, kernel, step, before, gap, extra):
      count, span = x.shape[axis], gap * (kernel - 1) + 1
      last = count + before + extra - span + (step - 1 if ceil_mode else 0)
      windows = [np.arange(a, a + span, gap) for a in range(-before, min(last + 1, count), step)]
      inside = [x.take(at[(at >= 0) & (at < count)], axis) for at in windows]
      return np.stack([part.max(axis, initial=lowest) for part in inside], axis)
  y = pooled(x, -1, kernel_size, stride, padding, dilation, extra_right)
test:
  sizes:
    n: [5, 9, 33, 64]
  ranges:
    kernel_size: [2, 5]
    stride: [1, 4]
    padding: [0, kernel_size // 2 + 1]
    dilation: [1, 3]
    ceil_mode: [0, 2]
    extra_right: [0, kernel_size - padding]
  cases:
    - args: {x: [1, 9, 2, 8, 3, 7, 4, 6, 5], kernel_size: 2, stride: 1, padding: 1, dilation: 2}
      expect: {y: [9, 2, 9, 3, 8, 4, 7, 5, 6]}
    - args: {x: [-1, .nan, -3, -4, -5], kernel_size: 2, stride: 2, extra_right: 1}
      expect: {y: [.nan, -3, -5]}
