name: sub
doc: The difference x - other; integers wrap.
dtypes:
  T: numbers
inputs:
  x: T
  other: T
outputs:
  y: T
compute: |
  y = x - other
reference: |
  y = np.subtract(x, other)
test:
  cases:
    - args: {x: [1, 1, .inf], other: [3, .inf, .inf]}
      expect: {y: [-2, -.inf, .nan]}
