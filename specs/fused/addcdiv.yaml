name: addcdiv
doc: x + value * tensor1 / tensor2.
inputs:
  x: T
  tensor1: T
  tensor2: T
scalars:
  value: 1.0
outputs:
  y: T
compute: |
  y = x + value * tensor1 / tensor2
reference: |
  y = x + np.divide(value * tensor1, tensor2)
test:
  ranges:
    tensor2: [0.1, 4]
    value: [-2, 2]
