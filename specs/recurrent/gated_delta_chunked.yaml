name: gated_delta_chunked
doc: gated_delta_rule in matrix products, with one step for each chunk of tokens.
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
  chunk_size: 64
  precision: full
outputs:
  y: T[b, t, (g, r), e]
  state: f32[b, (g, r), d, e]
axes:
  c: (size(t) + chunk_size - 1) // chunk_size
  i: chunk_size
  j: chunk_size
  l: chunk_size
require:
  - chunk_size >= 1
compute: |
  # The last chunk is padded with tokens that change nothing.
  token = c * chunk_size + i
  query = (q * rsqrt(sum(q * q, over=d) + 1e-6) if normalize else q).at(t=token, outside=0)
  key = (k * rsqrt(sum(k * k, over=d) + 1e-6) if normalize else k).at(t=token, outside=0)
  strength = beta.at(t=token, outside=0)
  # Below -88 a decay is 0 in f32 anyway, and would swamp the others in the differences of `fallen`.
  fallen = cumsum(maximum(log_decay, -88).at(t=token, outside=0), over=i)
  last = fallen.at(i=chunk_size - 1)
  fade = exp(where(j <= i, fallen - fallen.at(i=j), -inf))

  # A token's correction depends on those before it in the chunk: solve for all, row by row.
  overlap = where(j < i, strength * fade * dot(key, key.at(i=j), over=d, precision=precision), 0)
  rows = 0.0
  for i in steps(i):
      inverse = (l == i) - sum(overlap * rows, over=j)
      rows = where(j == i, inverse, rows)
  mixing = inverse * strength.at(i=l)
  weights = dot(mixing * exp(fallen.at(i=l)), key.at(i=l), over=l, precision=precision)
  targets = dot(mixing, v.at(t=c * chunk_size + l, outside=0), over=l, precision=precision)

  state = initial if given(initial) else 0.0
  for c in steps(c):
      before = state
      correction = targets - dot(weights, state, over=d, precision=precision)
      faded = correction * exp(last - fallen)
      state = state * exp(last) + dot(key, faded, over=i, precision=precision)

  scores = fade * dot(query, key.at(i=j), over=d, precision=precision)
  earlier = exp(fallen) * dot(query, before, over=d, precision=precision)
  total = earlier + dot(scores, correction.at(i=j), over=j, precision=precision)
  factor = rsqrt(size(d)) if scale == 0 else scale
  y = (total * factor).at(c=t // chunk_size, i=t % chunk_size)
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
    b: [2]
    t: [0, 7, 19]
    g: [2]
    r: [2]
    d: [8]
    e: [5]
  ranges:
    scale: [0.05, 0.4]
    k: [-1 / sqrt(size(d)), 1 / sqrt(size(d))]
    log_decay: [-1, 0]
    beta: [0, 1]
    chunk_size: [8, 9]
