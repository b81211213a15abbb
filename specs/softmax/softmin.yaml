name: softmin
doc: softmax of -x.
inputs:
  x: T[..., n]
outputs:
  y: T[..., n]
compute: |
  y = softmax(-x)
reference: |
  y = np.exp(-x - np.logaddexp.reduce(-x, -1, keepdims=True))
test:
  ranges:
    x: [-10, 10]
