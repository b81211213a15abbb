name: tanhshrink
doc: x - tanh(x); near zero its error is small beside x, not beside the result.
inputs:
  x: T
outputs:
  y: T
compute: |
  y = x - tanh(x)
reference: |
  # The difference cancels near zero, so sum its series there.
  small = np.clip(x, -0.01, 0.01)
  series = small ** 3 * np.polyval([-62 / 2835, 17 / 315, -2 / 15, 1 / 3], small ** 2)
  y = np.where(x == small, series, x - np.tanh(x))
test:
  ranges:
    x: [-8, 8]
  cases:
    - args: {x: [-.inf, 0, 20, .nan]}
      expect: {y: [-.inf, 0, 19, .nan]}
