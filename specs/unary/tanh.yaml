name: tanh
doc: The hyperbolic tangent.
inputs:
  x: T
outputs:
  y: T
compute: |
  y = tanh(x)
reference: |
  y = np.tanh(x)
test:
  ranges:
    x: [-5, 5]
  cases:
    - args: {x: [-.inf, 1.0e-20, 100, .nan]}
      expect: {y: [-1, 1.0e-20, 1, .nan]}
