name: trunc
doc: Round towards zero to a whole number.
dtypes:
  T: numbers
inputs:
  x: T
outputs:
  y: T
compute: |
  y = trunc(x)
reference: |
  y = np.trunc(x) if x.dtype.kind == "f" else x
test:
  cases:
    - args: {x: [-1.5, 0.75, 2, .inf, .nan]}
      expect: {y: [-1, 0, 2, .inf, .nan]}
