name: logical_or
doc: True where x, other or both are non-zero; NaN counts as non-zero.
dtypes:
  T: all
inputs:
  x: T
  other: T
outputs:
  y: bool
compute: |
  y = x != 0 or other != 0
reference: |
  y = np.logical_or(x, other)
test:
  cases:
    - args: {x: [0, 0, 2, .nan], other: [-0.0, 0.5, 0, 1]}
      expect: {y: [false, true, true, true]}
