name: exp10
doc: Ten to the power of each element.
inputs:
  x: T
outputs:
  y: T
compute: |
  y = exp10(x)
reference: |
  y = np.power(10.0, x)
test:
  ranges:
    x: [-4, 4]
  cases:
    - args: {x: [-.inf, 0, 2, 400]}
      expect: {y: [0, 1, 100, .inf]}
