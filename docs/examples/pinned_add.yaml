name: pinned_add
doc: Raw C over a layout that is compiled in. x1 is transposed, and x2 is broadcast.
dtypes:
  T: [f32]
inputs:
  x1: T
  x2: T
outputs:
  x0: T
cuda: "*x0 = *x1 + *x2;"
layout:
  shape: [null, 3, 4]
  strides:
    x1: [12, 1, 3]
    x2: [0, 0, 1]
reference: |
  x0 = x1 + x2
