name: relu
doc: x where it is positive, else 0; NaN stays NaN.
dtypes:
  T: numbers
inputs:
  x: T
outputs:
  y: T
compute: |
  y = maximum(x, 0)
reference: |
  y = np.where(x < 0, 0, x)
test:
  cases:
    - args: {x: [-.inf, -1, 0, 2, .inf, .nan]}
      expect: {y: [0, 0, 0, 2, .inf, .nan]}
