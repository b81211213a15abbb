name: sign
doc: 1 for a positive element, -1 for a negative one, and 0 for zero and NaN.
dtypes:
  T: numbers
inputs:
  x: T
outputs:
  y: T
compute: |
  y = 0 if isnan(x) else sign(x)
reference: |
  y = (x > 0).astype(x.dtype) - (x < 0).astype(x.dtype)
test:
  cases:
    - args: {x: [-.inf, -0.25, 0, 3, .nan]}
      expect: {y: [-1, -1, 0, 1, 0]}
