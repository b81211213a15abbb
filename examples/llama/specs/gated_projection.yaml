name: gated_projection
doc: Normalises each token, and gates one projection of it by the SiLU of another.
dtypes:
  T: [f16, bf16, f32]
inputs:
  x: T[b, t, k]
  gain: T[k]
  gate: T[n, k]
  up: T[n, k]
scalars:
  eps: 1.0e-5
outputs:
  y: T[b, t, n]
compute: |
  normal = cast(rms_norm(x, gain, eps=eps, over=k), T)
  y = silu(dot(normal, gate, over=k)) * dot(normal, up, over=k)
test:
  ranges: {eps: [1.0e-6, 0.01]}
