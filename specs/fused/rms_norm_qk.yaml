name: rms_norm_qk
doc: rms_norm of each head of the queries, and of the keys, which may have fewer heads.
inputs:
  q: T[..., h, n]
  k: T[..., g, n]
  q_weight: T[n]
  k_weight: T[n]
scalars:
  eps: 1.0e-6
  weight_offset: 0.0
outputs:
  q_out: T[..., h, n]
  k_out: T[..., g, n]
compute: |
  q_out = rms_norm(q, q_weight, eps=eps, weight_offset=weight_offset)
  k_out = rms_norm(k, k_weight, eps=eps, weight_offset=weight_offset)
reference: |
  def normalised(x, weight):
      return (weight + weight_offset) * x / np.sqrt(np.square(x).mean(-1, keepdims=True) + eps)
  q_out, k_out = normalised(q, q_weight), normalised(k, k_weight)
test:
  ranges:
    eps: [1.0e-6, 0.01]
