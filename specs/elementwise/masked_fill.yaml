name: masked_fill
doc: value where the mask is true, else x.
dtypes:
  T: all
inputs:
  x: T
  mask: bool
scalars:
  value: T
outputs:
  y: T
compute: |
  y = where(mask, value, x)
reference: |
  y = np.where(mask, value, x)
test:
  cases:
    - args: {x: [1, .nan, 3], mask: [false, true, true], value: -.inf}
      expect: {y: [1, -.inf, -.inf]}
