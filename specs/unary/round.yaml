name: round
doc: Round to the nearest whole number; a half goes to the even one.
dtypes:
  T: numbers
inputs:
  x: T
outputs:
  y: T
compute: |
  y = round(x)
reference: |
  y = np.rint(x) if x.dtype.kind == "f" else x
test:
  cases:
    - args: {x: [-2.5, 0.5, 1.5, 2.5, 8388609, .inf]}
      expect: {y: [-2, 0, 2, 2, 8388609, .inf]}
