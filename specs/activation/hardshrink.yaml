name: hardshrink
doc: 0 where |x| is at most lambd, else x.
inputs:
  x: T
scalars:
  lambd: 0.5
outputs:
  y: T
compute: |
  y = 0 if abs(x) <= lambd else x
reference: |
  y = np.where((-lambd <= x) & (x <= lambd), 0, x)
test:
  ranges:
    x: [-3, 3]
    lambd: [0, 2]
  cases:
    - args: {x: [-.inf, -0.5, 0.5, 0.75, .nan]}
      expect: {y: [-.inf, 0, 0, 0.75, .nan]}
