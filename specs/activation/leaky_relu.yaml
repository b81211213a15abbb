name: leaky_relu
doc: x where it is positive, else negative_slope * x.
inputs:
  x: T
scalars:
  negative_slope: 0.01
outputs:
  y: T
compute: |
  y = x if x > 0 else negative_slope * x
reference: |
  y = x * np.where(x > 0, 1, negative_slope)
test:
  ranges:
    x: [-8, 8]
    negative_slope: [-0.5, 2]
  cases:
    - args: {x: [-.inf, -100, 0, 2, .nan]}
      expect: {y: [-.inf, -1, 0, 2, .nan]}
