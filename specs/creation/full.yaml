name: full
doc: A tensor of the given shape with fill_value everywhere.
dtypes:
  T: all
scalars:
  fill_value: T
outputs:
  y: T
compute: |
  y = fill_value
reference: |
  y = np.array(fill_value)
