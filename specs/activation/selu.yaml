name: selu
doc: The ELU whose factors keep a layer's mean at 0 and its variance at 1.
inputs:
  x: T
outputs:
  y: T
compute: |
  y = elu(x, alpha=1.6732632423543772, scale=1.0507009873554805)
reference: |
  y = np.where(x > 0, 1.0507009873554805 * x, 1.7580993408473768 * np.expm1(np.minimum(x, 0)))
test:
  ranges:
    x: [-8, 8]
  cases:
    - args: {x: [-.inf, 0, 1, .nan]}
      expect: {y: [-1.7580993, 0, 1.0507010, .nan]}
