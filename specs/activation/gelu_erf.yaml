name: gelu_erf
doc: The exact Gaussian error linear unit, x times the normal distribution function.
inputs:
  x: T
outputs:
  y: T
compute: |
  # erfc keeps the digits that 1 + erf loses when x is negative.
  y = 0.5 * x * erfc(x * -0.7071067811865476)
reference: |
  import math
  tail = np.vectorize(math.erfc, otypes=[float])(np.abs(x) / math.sqrt(2)) / 2
  y = x * np.where(x < 0, tail, 1 - tail)
test:
  ranges:
    x: [-6, 6]
  cases:
    - args: {x: [-1.0e+30, 0, 1, 3.0e+38, .inf, .nan]}
      expect: {y: [0, 0, 0.84134475, 3.0e+38, .inf, .nan]}
