name: cast
doc: Convert to the type given as dtype; from floats to integers and to fp8, values saturate.
dtypes:
  T: all
  U: all
inputs:
  x: T
outputs:
  y: U
compute: |
  y = cast(x, U)
reference: |
  y = x
test:
  ranges:
    x: [-500, 500]
