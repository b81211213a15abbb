name: floor
doc: Round down to a whole number.
dtypes:
  T: numbers
inputs:
  x: T
outputs:
  y: T
compute: |
  y = floor(x)
reference: |
  y = np.floor(x) if x.dtype.kind == "f" else x
test:
  cases:
    - args: {x: [-1.5, 0.25, 2, .inf, .nan]}
      expect: {y: [-2, 0, 2, .inf, .nan]}
