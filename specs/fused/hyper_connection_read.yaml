name: hyper_connection_read
doc: A layer's input, as a weighted sum of n residual streams.
inputs:
  streams: T[..., n, d]
  read: T[..., n]
outputs:
  y: T[..., d]
compute: |
  y = 0.0
  for n in steps(n):
      y = y + read * streams
reference: |
  y = (read[..., None] * streams).sum(-2)
test:
  sizes:
    n: [1, 4]
