name: celu
doc: The ELU whose slope at zero is 1 for any alpha.
inputs:
  x: T
scalars:
  alpha: 1.0
outputs:
  y: T
require:
  - alpha != 0
compute: |
  y = elu(x, alpha=alpha, input_scale=1 / alpha)
reference: |
  y = np.maximum(x, 0) + alpha * np.expm1(np.minimum(x, 0) / alpha)
test:
  ranges:
    x: [-8, 8]
    alpha: [0.5, 2]
  cases:
    - args: {x: [-.inf, -1, 0, 2, .nan]}
      expect: {y: [-1, -0.63212056, 0, 2, .nan]}
