name: hyper_connection_mix
doc: Mixes n residual streams by a matrix, and adds a layer's output to each with its own weight.
inputs:
  streams: T[..., n, d]
  mixing: T[..., m, n]
  x: T[..., d]
  write: T[..., m]
outputs:
  y: T[..., m, d]
compute: |
  # As a loop, a thread reads each stream once for all of its results.
  y = write * x
  for n in steps(n):
      y = y + mixing * streams
reference: |
  y = mixing @ streams + write[..., None] * x[..., None, :]
test:
  sizes:
    m: [1, 4]
    n: [1, 4]
