name: gated_delta_step
doc: gated_delta_rule for decoding one token, or a few, which advances the state in place.
dtypes:
  T: [f16, bf16, f32]
inputs:
  q: T[b, t, g, d]
  k: T[b, t, g, d]
  v: T[b, t, (g, r), e]
  log_decay: f32[b, t, (g, r)]
  beta: T[b, t, (g, r)]
updates:
  state: f32[b, (g, r), d, e]
scalars:
  scale: 0.0
constants:
  normalize: false
outputs:
  y: T[b, t, (g, r), e]
compute: |
  y, state = gated_delta_rule(
      q, k, v, log_decay, beta, state, scale=scale, normalize=normalize,
      b=b, t=t, g=g, r=r, d=d, e=e
  )
reference: |
  share = v.shape[2] // max(k.shape[2], 1)
  if normalize:
      q, k = (x / np.sqrt(np.square(x).sum(-1, keepdims=True) + 1e-6) for x in (q, k))
  q, k = (np.repeat(x, share, axis=2) for x in (q, k))
  y = np.zeros_like(v)
  for now in range(v.shape[1]):
      state = state * np.exp(log_decay[:, now, :, None, None])
      error = v[:, now] - np.einsum("bhde,bhd->bhe", state, k[:, now])
      state = state + np.einsum("bh,bhd,bhe->bhde", beta[:, now], k[:, now], error)
      y[:, now] = np.einsum("bhde,bhd->bhe", state, q[:, now]) * (scale or q.shape[3] ** -0.5)
test:
  sizes:
    b: [1, 3]
    t: [1, 2]
    g: [1, 2]
    r: [1, 2]
    d: [16]
    e: [5, 16]
  ranges:
    scale: [0.05, 0.4]
    k: [-1 / sqrt(size(d)), 1 / sqrt(size(d))]
    log_decay: [-1, 0]
    beta: [0, 1]
