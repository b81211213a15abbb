name: hyper_connection_gates
doc: The weights with which a layer reads from, and writes to, each of n residual streams.
dtypes:
  T: [f16, bf16, f32]
inputs:
  read_logits: T[..., n]
  write_logits: T[..., n]
  read_scale: f32[]
  write_scale: f32[]
  read_bias: f32[n]
  write_bias: f32[n]
scalars:
  eps: 1.0e-6
outputs:
  read: T[..., n]
  write: T[..., n]
compute: |
  read = sigmoid(read_logits * read_scale + read_bias) + eps
  write = 2 * sigmoid(write_logits * write_scale + write_bias)
reference: |
  read = eps + 1 / (1 + np.exp(-read_bias - read_scale * read_logits))
  write = 2 / (1 + np.exp(-write_bias - write_scale * write_logits))
test:
  ranges:
    eps: [0, 0.01]
