name: neg
doc: The negative of each element; integers wrap.
dtypes:
  T: numbers
inputs:
  x: T
outputs:
  y: T
compute: |
  y = -x
reference: |
  y = np.negative(x)
