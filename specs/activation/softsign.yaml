name: softsign
doc: x / (1 + |x|).
inputs:
  x: T
outputs:
  y: T
compute: |
  y = x / (1 + abs(x))
reference: |
  y = x / np.where(x < 0, 1 - x, 1 + x)
test:
  ranges:
    x: [-8, 8]
  cases:
    - args: {x: [-3.0e+38, -1, 0, 3, .nan]}
      expect: {y: [-1, -0.5, 0, 0.75, .nan]}
