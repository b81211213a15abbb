name: rwkv7
doc: The recurrence of RWKV-7. Each token decays the state, erases along a, and writes v at k.
dtypes:
  T: [f16, bf16, f32]
inputs:
  r: T[batch, t, h, j]
  w: T[batch, t, h, j]
  k: T[batch, t, h, j]
  v: T[batch, t, h, i]
  a: T[batch, t, h, j]
  b: T[batch, t, h, j]
  initial: f32[batch, h, i, j]
outputs:
  y: T[batch, t, h, i]
  state: f32[batch, h, i, j]
compute: |
  state = initial
  for t in steps(t):
      state = state * exp(-exp(w)) + sum(state * a, over=j) * b + v * k
      y = sum(state * r, over=j)
reference: |
  state, y = initial, np.zeros(v.shape)
  for token in range(r.shape[1]):
      decay = np.exp(-np.exp(w[:, token, :, None])) * np.eye(w.shape[-1])
      transition = decay + a[:, token, :, :, None] * b[:, token, :, None]
      state = state @ transition + v[:, token, :, :, None] * k[:, token, :, None]
      y[:, token] = (state @ r[:, token, :, :, None])[..., 0]
test:
  ranges:
    a: [-0.2, 0.2]
    b: [-0.2, 0.2]
