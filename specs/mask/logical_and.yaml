name: logical_and
doc: True where both x and other are non-zero; NaN counts as non-zero.
dtypes:
  T: all
inputs:
  x: T
  other: T
outputs:
  y: bool
compute: |
  y = x != 0 and other != 0
reference: |
  y = np.logical_and(x, other)
test:
  cases:
    - args: {x: [0, 0, 2, .nan], other: [-0.0, 0.5, 0, 1]}
      expect: {y: [false, false, false, true]}
