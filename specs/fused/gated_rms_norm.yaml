name: gated_rms_norm
doc: rms_norm(x) * activation(gate), or rms_norm(x * activation(gate)) if not norm_before_gate.
inputs:
  x: T[..., n]
  gate: T[..., n]
  weight: T[n]
scalars:
  eps: 1.0e-6
constants:
  activation: silu
  norm_before_gate: true
outputs:
  y: T[..., n]
compute: |
  factor = activation(gate)
  normal = rms_norm(x if norm_before_gate else x * factor, weight, eps=eps)
  y = normal * factor if norm_before_gate else normal
reference: |
  gated = x * {"silu": gate, "sigmoid": 1}[activation] / (1 + np.exp(-gate))
  measured = x if norm_before_gate else gated
  y = weight * gated / np.sqrt(np.square(measured).mean(-1, keepdims=True) + eps)
build:
  activation: [silu, sigmoid]
test:
  ranges:
    eps: [1.0e-6, 0.01]
