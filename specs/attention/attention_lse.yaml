name: attention_lse
doc: As attention, with the log-sum-exp of each query's scores, by which merge_attention joins parts.
dtypes:
  T: [f16, bf16, f32]
inputs:
  q: T[b, (g, r), i, d]
  k: T[b, g, j, d]
  v: T[b, g, j, e]
scalars:
  scale: 0.0
constants:
  causal: false
  window: 0
  softcap: 0.0
outputs:
  y: T[b, (g, r), i, e]
  lse: f32[b, (g, r), i]
require:
  - window >= 0 and softcap >= 0
compute: |
  factor = rsqrt(size(d)) if scale == 0 else scale
  cap = softcap if softcap > 0 else 1
  product = dot(q, k, over=d)
  score = (tanh(product * (factor / cap)) if softcap > 0 else product) * (cap if softcap > 0 else factor)
  own = i + (size(j) - size(i))
  width = minimum(window, size(i) + size(j))
  near = window == 0 or (own - width < j and j < own + width)
  y, lse = attend_lse(score, v, over=j, mask=near and (not causal or j <= own))
reference: |
  share = q.shape[1] // k.shape[1]
  score = q @ np.repeat(k, share, 1).swapaxes(2, 3) * (scale or q.shape[3] ** -0.5)
  score = softcap * np.tanh(score / softcap) if softcap else score
  back = np.subtract.outer(np.arange(-q.shape[2], 0), np.arange(-k.shape[2], 0))
  p = np.exp(score) * ((back >= 0) | (not causal)) * (np.abs(back) < (window or np.inf))
  total = p.sum(3)
  y, lse = p @ np.repeat(v, share, 1) / np.where(total > 0, total, 1)[..., None], np.log(total)
test:
  sizes: {b: [1, 2], g: [1, 2], r: [1, 3], i: [1, 5, 33], j: [1, 7, 70], d: [8, 24], e: [8, 16]}
  ranges:
    scale: [0.05, 0.4]
    window: [0, 9]
    softcap: [0, 4]
