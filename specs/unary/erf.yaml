name: erf
doc: The Gauss error function.
inputs:
  x: T
outputs:
  y: T
compute: |
  y = erf(x)
reference: |
  import math
  y = np.vectorize(math.erf, otypes=[float])(x)
test:
  ranges:
    x: [-4, 4]
  cases:
    - args: {x: [-.inf, 0, 1, .inf]}
      expect: {y: [-1, 0, 0.84270079, 1]}
