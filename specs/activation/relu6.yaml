name: relu6
doc: x held between 0 and 6.
dtypes:
  T: numbers
inputs:
  x: T
outputs:
  y: T
compute: |
  y = clamp(x, 0, 6)
reference: |
  y = np.where(x < 0, 0, np.where(x > 6, 6, x))
test:
  ranges:
    x: [-4, 10]
  cases:
    - args: {x: [-.inf, -1, 2, 7, .inf, .nan]}
      expect: {y: [0, 0, 2, 6, 6, .nan]}
