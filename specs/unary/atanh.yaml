name: atanh
doc: The inverse hyperbolic tangent; NaN outside [-1, 1].
inputs:
  x: T
outputs:
  y: T
compute: |
  y = atanh(x)
reference: |
  y = np.arctanh(x)
test:
  ranges:
    x: [-0.99, 0.99]
  cases:
    - args: {x: [-1, 1.0e-20, 1, 2]}
      expect: {y: [-.inf, 1.0e-20, .inf, .nan]}
