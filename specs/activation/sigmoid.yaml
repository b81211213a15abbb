name: sigmoid
doc: The logistic function, 1 / (1 + exp(-x)).
inputs:
  x: T
outputs:
  y: T
compute: |
  # The exponent is never positive, so nothing overflows and tiny results keep their digits.
  e = exp(-abs(x))
  y = where(x >= 0, 1, e) / (1 + e)
reference: |
  # Below -40, adding 1 to exp(-x) changes nothing in f64.
  y = np.where(x < -40, np.exp(np.minimum(x, 0)), 1 / (1 + np.exp(-np.maximum(x, -40))))
test:
  ranges:
    x: [-12, 12]
  cases:
    - args: {x: [-.inf, -80, 0, 100, .inf, .nan]}
      expect: {y: [0, 1.8048514e-35, 0.5, 1, 1, .nan]}
