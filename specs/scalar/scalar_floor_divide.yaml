name: scalar_floor_divide
doc: The quotient x / alpha, rounded down; an integer over zero gives 0.
dtypes:
  T: numbers
inputs:
  x: T
scalars:
  alpha: T
outputs:
  y: T
compute: |
  y = x // alpha
reference: |
  y = np.floor_divide(x, alpha)
test:
  cases:
    - args: {x: [-7, -1, 7], alpha: 2}
      expect: {y: [-4, -1, 3]}
