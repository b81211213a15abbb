name: frac
doc: The part after the point, with the sign of x; NaN for an infinity.
inputs:
  x: T
outputs:
  y: T
compute: |
  y = x - trunc(x)
reference: |
  y = np.fmod(x, 1)
test:
  ranges:
    x: [-10, 10]
  cases:
    - args: {x: [-2.75, 1.5, 3, .inf]}
      expect: {y: [-0.75, 0.5, 0, .nan]}
