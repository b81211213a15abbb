name: abs
doc: The magnitude of each element; the least signed integer stays as it is.
dtypes:
  T: numbers
inputs:
  x: T
outputs:
  y: T
compute: |
  y = abs(x)
reference: |
  y = np.abs(x)
test:
  cases:
    - args: {x: [-.inf, -2, 0, 3, .nan]}
      expect: {y: [.inf, 2, 0, 3, .nan]}
