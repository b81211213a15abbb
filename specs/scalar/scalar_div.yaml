name: scalar_div
doc: The quotient x / alpha.
inputs:
  x: T
scalars:
  alpha: T
outputs:
  y: T
compute: |
  y = x / alpha
reference: |
  y = np.divide(x, alpha)
test:
  cases:
    - args: {x: [-1, 0, 1], alpha: 0}
      expect: {y: [-.inf, .nan, .inf]}
