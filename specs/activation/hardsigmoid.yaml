name: hardsigmoid
doc: A straight ramp from 0 at x = -3 to 1 at x = 3.
inputs:
  x: T
outputs:
  y: T
compute: |
  y = clamp(x + 3, 0, 6) / 6
reference: |
  y = np.select([x <= -3, x >= 3], [0, 1], (x + 3) / 6)
test:
  ranges:
    x: [-5, 5]
  cases:
    - args: {x: [-.inf, -3, 0, 3, .inf, .nan]}
      expect: {y: [0, 0, 0.5, 1, 1, .nan]}
