name: square
doc: Each element times itself.
dtypes:
  T: numbers
inputs:
  x: T
outputs:
  y: T
compute: |
  y = square(x)
reference: |
  y = x * x
