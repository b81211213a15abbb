name: ones
doc: A tensor of the given shape with 1 everywhere.
dtypes:
  T: all
outputs:
  y: T
compute: |
  y = 1
reference: |
  y = np.ones(())
