name: logical_xor
doc: True where exactly one of x and other is non-zero; NaN counts as non-zero.
dtypes:
  T: all
inputs:
  x: T
  other: T
outputs:
  y: bool
compute: |
  y = (x != 0) != (other != 0)
reference: |
  y = np.logical_xor(x, other)
test:
  cases:
    - args: {x: [0, 0, 2, .nan], other: [-0.0, 0.5, 0, 1]}
      expect: {y: [false, true, true, false]}
