name: elu
doc: scale * x above zero, and scale * alpha * (exp(input_scale * x) - 1) elsewhere.
inputs:
  x: T
scalars:
  alpha: 1.0
  scale: 1.0
  input_scale: 1.0
outputs:
  y: T
compute: |
  y = scale * (x if x > 0 else alpha * expm1(input_scale * x))
reference: |
  below = np.expm1(np.minimum(x, 0) * input_scale)
  y = np.where(x > 0, x, below * alpha) * scale
test:
  ranges:
    x: [-8, 8]
    alpha: [0.5, 2]
    scale: [0.5, 2]
    input_scale: [0.5, 2]
  cases:
    - args: {x: [-.inf, -1, -1.0e-20, 0, 2, .nan]}
      expect: {y: [-1, -0.63212056, -1.0e-20, 0, 2, .nan]}
    - args: {x: [-.inf, -2, 4], alpha: 2, scale: 3, input_scale: 0.5}
      expect: {y: [-6, -3.7927234, 12]}
