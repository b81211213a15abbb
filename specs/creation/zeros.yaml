name: zeros
doc: A tensor of the given shape with 0 everywhere.
dtypes:
  T: all
outputs:
  y: T
compute: |
  y = 0
reference: |
  y = np.zeros(())
