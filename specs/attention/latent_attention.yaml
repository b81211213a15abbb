name: latent_attention
doc: >
  Multi-head latent attention, with the projections absorbed: all heads share one latent vector for
  each token, as its value and as its key beside k_rope. When causal, the last query lines up with
  the last key. A scale of 0 means 1 / sqrt(c + d).
dtypes:
  T: [f16, bf16, f32]
inputs:
  q: T[b, i, h, c]
  q_rope: T[b, i, h, d]
  latent: T[b, j, c]
  k_rope: T[b, j, d]
scalars:
  scale: 0.0
constants:
  causal: false
outputs:
  y: T[b, i, h, c]
compute: |
  factor = rsqrt(size(c) + size(d)) if scale == 0 else scale
  score = (dot(q, latent, over=c) + dot(q_rope, k_rope, over=d)) * factor
  y = attend(score, latent, over=j, mask=not causal or j <= i + (size(j) - size(i)))
reference: |
  y = np.zeros_like(q)
  for seq, query in np.ndindex(q.shape[:2]):
      at = seq, slice(max(latent.shape[1] - q.shape[1] + query + 1, 0) if causal else None)
      score = q[seq, query] @ latent[at].T + q_rope[seq, query] @ k_rope[at].T
      p = np.exp(score * (scale or (q.shape[3] + q_rope.shape[3]) ** -0.5))
      y[seq, query] = p / p.sum(1, keepdims=True) @ latent[at]
test:
  sizes: {b: [1, 2], i: [1, 3], h: [1, 5], c: [16, 32], d: [8, 16], j: [1, 7, 70]}
  ranges:
    scale: [0.05, 0.3]
