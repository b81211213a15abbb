name: mamba2_step
doc: >-
  One decoding step of Mamba-2, as in Nemotron-H and Granite 4. The state is advanced in place, and r
  heads share each of g groups of B and C.
dtypes:
  T: [f16, bf16, f32]
inputs:
  x: T[b, (g, r), p]
  dt: T[b, (g, r)]
  dt_bias: f32[(g, r)]
  A_log: f32[(g, r)]
  B: T[b, g, n]
  C: T[b, g, n]
  D: f32[(g, r)]
updates:
  state: f32[b, (g, r), p, n]
outputs:
  y: T[b, (g, r), p]
compute: |
  step = softplus(dt + dt_bias)
  state = state * exp(-exp(A_log) * step) + step * x * B
  y = sum(state * C, over=n) + D * x
reference: |
  B, C = (np.repeat(each, x.shape[1] // B.shape[1], 1) for each in (B, C))
  step = np.logaddexp(0, dt + dt_bias)
  decay = np.exp(-np.exp(A_log) * step)
  state = state * decay[..., None, None] + np.einsum("bh,bhp,bhn->bhpn", step, x, B)
  y = np.einsum("bhpn,bhn->bhp", state, C) + D[:, None] * x
