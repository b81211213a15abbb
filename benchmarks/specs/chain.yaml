name: chain
doc: Eight operations on three tensors, fused into one kernel.
inputs:
  a: T
  b: T
  c: T
outputs:
  y: T
compute: |
  y = tanh(sigmoid(a * b + c) * 2 + relu(a - c))
reference: |
  y = np.tanh(2 / (1 + np.exp(-(a * b + c))) + np.maximum(a - c, 0))
