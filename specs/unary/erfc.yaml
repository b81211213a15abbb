name: erfc
doc: 1 - erf(x), accurate where it is tiny.
inputs:
  x: T
outputs:
  y: T
compute: |
  y = erfc(x)
reference: |
  import math
  y = np.vectorize(math.erfc, otypes=[float])(x)
test:
  ranges:
    x: [-4, 8]
  cases:
    - args: {x: [-.inf, 0, 8, .inf]}
      expect: {y: [2, 1, 1.1224297e-29, 0]}
