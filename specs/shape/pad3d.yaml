name: pad3d
doc: Pad the last three axes in the mode constant, reflect, replicate or circular.
dtypes:
  T: all
inputs:
  x: T[..., d, h, w]
scalars:
  left: int
  right: int
  top: int
  bottom: int
  front: int
  back: int
  value: 0.0
constants:
  mode: constant
outputs:
  y: T[..., k, i, j]
axes:
  k: front + size(d) + back
  i: top + size(h) + bottom
  j: left + size(w) + right
require:
  - mode == "constant" or mode == "reflect" or mode == "replicate" or mode == "circular"
  - mode == "constant" or front >= 0 and back >= 0 and size(d) >= 1
  - mode == "constant" or top >= 0 and bottom >= 0 and size(h) >= 1
  - mode == "constant" or left >= 0 and right >= 0 and size(w) >= 1
  - mode != "reflect" or front < size(d) and back < size(d)
  - mode != "reflect" or top < size(h) and bottom < size(h)
  - mode != "reflect" or left < size(w) and right < size(w)
compute: |
  edge = "reflect" if mode == "reflect" else "clamp" if mode == "replicate" else "wrap"
  edge = cast(value, T) if mode == "constant" else edge
  y = x.at(d=k - front, h=i - top, w=j - left, outside=edge)
reference: |
  widths = [(0, 0)] * (x.ndim - 3) + [(front, back), (top, bottom), (left, right)]
  if mode == "constant":
      y = np.pad(x, np.maximum(widths, 0), constant_values=value)
      y = y[tuple(slice(max(-a, 0), n + min(b, 0)) for (a, b), n in zip(widths, y.shape))]
  else:
      y = np.pad(x, widths, {"reflect": "reflect", "replicate": "edge", "circular": "wrap"}[mode])
build:
  mode: [constant, reflect, replicate, circular]
test:
  sizes:
    d: [2, 1, 4]
    h: [1, 6, 3]
    w: [9, 2, 32, 1]
  ranges:
    left: [0, size(w)]
    right: [0, size(w)]
    top: [0, size(h)]
    bottom: [0, size(h)]
    front: [0, size(d)]
    back: [0, size(d)]
    value: [0, 100]
