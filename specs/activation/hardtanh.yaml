name: hardtanh
doc: x held between min_val and max_val.
inputs:
  x: T
scalars:
  min_val: -1.0
  max_val: 1.0
outputs:
  y: T
require:
  - min_val <= max_val
compute: |
  y = clamp(x, min_val, max_val)
reference: |
  y = np.select([x < min_val, x > max_val], [min_val, max_val], x)
test:
  ranges:
    x: [-3, 3]
    min_val: [-2, 0]
    max_val: [0, 2]
  cases:
    - args: {x: [-.inf, -0.5, 2, .nan]}
      expect: {y: [-1, -0.5, 1, .nan]}
