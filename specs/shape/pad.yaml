name: pad
doc: Pad one axis in the mode constant, reflect, replicate or circular.
dtypes:
  T: all
inputs:
  x: T[..., n]
scalars:
  left: int
  right: int
  value: 0.0
constants:
  mode: constant
outputs:
  y: T[..., m]
axes:
  m: left + size(n) + right
require:
  - mode == "constant" or mode == "reflect" or mode == "replicate" or mode == "circular"
  - mode == "constant" or left >= 0 and right >= 0 and size(n) >= 1
  - mode != "reflect" or left < size(n) and right < size(n)
compute: |
  edge = "reflect" if mode == "reflect" else "clamp" if mode == "replicate" else "wrap"
  edge = cast(value, T) if mode == "constant" else edge
  y = x.at(n=m - left, outside=edge)
reference: |
  widths = [(0, 0)] * (x.ndim - 1) + [(left, right)]
  if mode == "constant":
      y = np.pad(x, np.maximum(widths, 0), constant_values=value)
      y = y[tuple(slice(max(-a, 0), n + min(b, 0)) for (a, b), n in zip(widths, y.shape))]
  else:
      y = np.pad(x, widths, {"reflect": "reflect", "replicate": "edge", "circular": "wrap"}[mode])
build:
  mode: [constant, reflect, replicate, circular]
test:
  sizes:
    n: [1, 2, 9, 33]
  ranges:
    left: [-1, size(n) + 2]
    right: [-1, size(n) + 2]
    value: [0, 100]
  cases:
    - args: {x: [1, 2, 3], left: -1, right: 2, value: 9}
      expect: {y: [2, 3, 9, 9]}
    - args: {x: [1, 2, 3], left: 2, right: 1, mode: reflect}
      expect: {y: [3, 2, 1, 2, 3, 2]}
    - args: {x: [1, 2, 3], left: 2, right: 1, mode: replicate}
      expect: {y: [1, 1, 1, 2, 3, 3]}
    - args: {x: [1, 2, 3], left: 4, right: 1, mode: circular}
      expect: {y: [3, 1, 2, 3, 1, 2, 3, 1]}
