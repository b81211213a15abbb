name: slice
doc: A copy of x[start:end:step] along one axis; negative bounds count from the end.
dtypes:
  T: all
inputs:
  x: T[..., n]
scalars:
  start: 0
  end: 9223372036854775807
  step: 1
outputs:
  y: T[..., m]
axes:
  m: >-
    maximum(0, (clamp(end + size(n) if end < 0 else end, 0, size(n))
    - clamp(start + size(n) if start < 0 else start, 0, size(n)) - 1) // step + 1)
require:
  - step >= 1
compute: |
  first = maximum(start + size(n), 0) if start < 0 else start
  y = x.at(n=first + m * step)
reference: |
  y = x[..., start:end:step]
test:
  ranges:
    start: [-size(n) - 2, size(n) // 2 + 1]
    end: [-3, 2 * size(n) + 1]
    step: [1, 4]
  cases:
    - args: {x: [1, 2, 3, 4, 5], start: -4, step: 2}
      expect: {y: [2, 4]}
    - args: {x: [1, 2, 3], start: -9, end: -1}
      expect: {y: [1, 2]}
