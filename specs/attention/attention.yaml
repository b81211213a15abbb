name: attention
doc: >
  Scaled dot-product attention, in which r query heads share each of g key heads. The last query
  lines up with the last key. A window admits the keys less than that far from the query. softcap
  squashes scores before bias is added, and a head's sink is one more score, with no value. A scale
  of 0 means 1 / sqrt(d).
inputs:
  q: T[b, (g, r), i, d]
  k: T[b, g, j, d]
  v: T[b, g, j, e]
  bias: T[b, (g, r), i, j]?
  sinks: f32[(g, r)]?
scalars:
  scale: 0.0
constants:
  causal: false
  window: 0
  softcap: 0.0
outputs:
  y: T[b, (g, r), i, e]
require:
  - window >= 0 and softcap >= 0
compute: |
  factor = rsqrt(size(d)) if scale == 0 else scale
  cap = softcap if softcap > 0 else 1
  product = dot(q, k, over=d)
  capped = (tanh(product * (factor / cap)) if softcap > 0 else product) * (cap if softcap > 0 else factor)
  score = capped + bias if given(bias) else capped
  own = i + (size(j) - size(i))
  width = minimum(window, size(i) + size(j))
  near = window == 0 or (own - width < j and j < own + width)
  y = attend(score, v, over=j, mask=near and (not causal or j <= own), sink=sinks if given(sinks) else -inf)
reference: |
  share = q.shape[1] // k.shape[1]
  score = q @ np.repeat(k, share, 1).swapaxes(2, 3) * (scale or q.shape[3] ** -0.5)
  score = (softcap * np.tanh(score / softcap) if softcap else score) + (0 if bias is None else bias)
  back = np.subtract.outer(np.arange(-q.shape[2], 0), np.arange(-k.shape[2], 0))
  p = np.exp(score) * ((back >= 0) | (not causal)) * (np.abs(back) < (window or np.inf))
  total = p.sum(3, keepdims=True) + (0 if sinks is None else np.exp(sinks)[:, None, None])
  y = p @ np.repeat(v, share, 1) / np.where(total > 0, total, 1)
test:
  sizes: {b: [1, 2], g: [1, 2], r: [1, 3], i: [1, 5, 33], j: [1, 7, 70], d: [8, 24], e: [8, 16]}
  ranges:
    scale: [0.05, 0.4]
    window: [0, 9]
    softcap: [0, 4]
  cases:
    - args: {q: [[[[1]]]], k: [[[[1], [1], [1]]]], v: [[[[2], [4], [6]]]], window: 9223372036854775807}
      expect: {y: [[[[4]]]]}
    - args: {q: [[[[1], [1], [1], [1]]]], k: [[[[1], [1]]]], v: [[[[2], [4]]]], causal: true}
      expect: {y: [[[[0], [0], [2], [3]]]]}
    - args: {q: [[[[1], [1]]]], k: [[[[1], [.nan]]]], v: [[[[2], [.nan]]]], causal: true}
      expect: {y: [[[[2], [.nan]]]]}
