name: sparse_geglu
doc: >-
  Gemma 3n's sparse gate. Only what exceeds a row's mean by so many standard deviations is kept, which
  by default is 5% of normally distributed values.
dtypes:
  T: [f16, bf16, f32]
inputs:
  gate: T[..., n]
  up: T[..., n]
scalars:
  deviations: 1.6448536
outputs:
  y: T[..., n]
compute: |
  cutoff = mean(gate, over=n) + deviations * sqrt(var(gate, over=n))
  y = gelu(relu(gate - cutoff)) * up
reference: |
  z = np.maximum(gate - gate.mean(-1, keepdims=True) - deviations * gate.std(-1, keepdims=True), 0)
  y = z / 2 * (1 + np.tanh(np.sqrt(2 / np.pi) * (z + 0.044715 * z ** 3))) * up
test:
  ranges:
    deviations: [0, 1.5]
