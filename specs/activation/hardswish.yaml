name: hardswish
doc: x times its hard sigmoid.
inputs:
  x: T
outputs:
  y: T
compute: |
  y = x * hardsigmoid(x)
reference: |
  y = x * np.select([x <= -3, x >= 3], [0, 1], (x + 3) / 6)
test:
  ranges:
    x: [-5, 5]
  cases:
    - args: {x: [-4, -1.5, 0, 3.0e+38, .inf, .nan]}
      expect: {y: [0, -0.375, 0, 3.0e+38, .inf, .nan]}
