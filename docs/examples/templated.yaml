name: blend
doc: From a towards b by weight, in a kernel of our own, at any shape and strides.
dtypes:
  T: [f16, f32]
inputs:
  a: T
  b: T
scalars:
  weight: 0.5
outputs:
  y: T
compute: |
  y = a + weight * (b - a)
template: strided.cu.j2
schedule:
  items_per_thread: 4
reference: |
  y = a + (b - a) * weight
---
name: pinned_sum
doc: The same template with a pinned layout, so that its strides are literals.
dtypes:
  T: [f32]
inputs:
  a: T
  b: T
outputs:
  y: T
cuda: "*y = *a + *b;"
template: strided.cu.j2
layout:
  shape: [null, 3, 4]
  strides:
    a: [12, 1, 3]
    b: [0, 0, 1]
reference: |
  y = a + b
