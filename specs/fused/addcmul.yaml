name: addcmul
doc: x + value * tensor1 * tensor2.
inputs:
  x: T
  tensor1: T
  tensor2: T
scalars:
  value: 1.0
outputs:
  y: T
compute: |
  y = x + value * tensor1 * tensor2
reference: |
  y = x + np.multiply(value * tensor1, tensor2)
test:
  ranges:
    value: [-2, 2]
