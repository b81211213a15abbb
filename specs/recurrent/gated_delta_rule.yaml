name: gated_delta_rule
doc: >
  Linear attention whose state decays, and is then corrected towards each new value, step by step.
  Several value heads may share a head of q and k, which are scaled to length 1 if normalize is set.
  A scale of 0 means 1 / sqrt(d).
dtypes:
  T: [f16, bf16, f32]
inputs:
  q: T[b, t, g, d]
  k: T[b, t, g, d]
  v: T[b, t, (g, r), e]
  log_decay: f32[b, t, (g, r)]
  beta: T[b, t, (g, r)]
  initial: f32[b, (g, r), d, e]?
scalars:
  scale: 0.0
constants:
  normalize: false
outputs:
  y: T[b, t, (g, r), e]
  state: f32[b, (g, r), d, e]
compute: |
  factor = rsqrt(size(d)) if scale == 0 else scale
  query = q * rsqrt(sum(q * q, over=d) + 1e-6) if normalize else q
  key = k * rsqrt(sum(k * k, over=d) + 1e-6) if normalize else k
  state = initial if given(initial) else 0.0
  for t in steps(t):
      decay = exp(log_decay)
      correction = beta * (v - decay * sum(state * key, over=d))
      state = state * decay + key * correction
      y = sum(state * query, over=d) * factor
reference: |
  state = np.zeros((len(v), v.shape[2], k.shape[3], v.shape[3])) if initial is None else initial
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
    b: [1, 2]
    t: [0, 1, 7, 19]
    g: [1, 2]
    r: [1, 2]
    d: [4, 16]
    e: [5, 16]
  ranges:
    scale: [0.05, 0.4]
    k: [-1 / sqrt(size(d)), 1 / sqrt(size(d))]
    log_decay: [-1, 0]
    beta: [0, 1]
