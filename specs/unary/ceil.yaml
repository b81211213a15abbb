name: ceil
doc: Round up to a whole number.
dtypes:
  T: numbers
inputs:
  x: T
outputs:
  y: T
compute: |
  y = ceil(x)
reference: |
  y = np.ceil(x) if x.dtype.kind == "f" else x
test:
  cases:
    - args: {x: [-1.5, 0.25, 2, .inf, .nan]}
      expect: {y: [-1, 1, 2, .inf, .nan]}
