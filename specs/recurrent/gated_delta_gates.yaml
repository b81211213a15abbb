name: gated_delta_gates
doc: The decay, as its logarithm, and the strength of each correction, for gated_delta_rule.
dtypes:
  T: [f16, bf16, f32]
inputs:
  a: T[..., h]
  b: T[..., h]
  a_log: f32[h]
  dt_bias: f32[h]
outputs:
  log_decay: f32[..., h]
  beta: T[..., h]
compute: |
  log_decay = -exp(a_log) * softplus(a + dt_bias)
  beta = sigmoid(b)
reference: |
  log_decay = -np.exp(a_log) * np.logaddexp(0, a + dt_bias)
  beta = 1 / (1 + np.exp(-b))
