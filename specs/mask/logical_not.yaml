name: logical_not
doc: True where x is zero or false.
dtypes:
  T: all
inputs:
  x: T
outputs:
  y: bool
compute: |
  y = x == 0
reference: |
  y = np.logical_not(x)
test:
  cases:
    - args: {x: [0, -0.0, 2, .nan]}
      expect: {y: [true, true, false, false]}
