name: floor_divide
doc: The quotient x / other, rounded down; an integer over zero gives 0.
dtypes:
  T: numbers
inputs:
  x: T
  other: T
outputs:
  y: T
compute: |
  y = x // other
reference: |
  y = np.floor_divide(x, other)
test:
  cases:
    - args: {x: [-7, 7, -1, 1, 1], other: [2, -2, 2, 0.1, 0]}
      expect: {y: [-4, -4, -1, 9, .inf]}
