name: sparse_latent_attention
doc: >
  latent_attention of each query to the tokens that it lists. A negative index lists none.
dtypes:
  T: [f16, bf16, f32]
inputs:
  q: T[b, i, h, c]
  q_rope: T[b, i, h, d]
  latent: T[b, j, c]
  k_rope: T[b, j, d]
  indices: i32[b, i, n]
scalars:
  scale: 0.0
outputs:
  y: T[b, i, h, c]
compute: |
  factor = rsqrt(size(c) + size(d)) if scale == 0 else scale
  token = maximum(indices, 0)
  listed = latent.at(j=token)
  score = (dot(q, listed, over=c) + dot(q_rope, k_rope.at(j=token), over=d)) * factor
  y = attend(score, listed, over=n, mask=indices >= 0)
reference: |
  y = np.zeros_like(q)
  for seq, query in np.ndindex(q.shape[:2]):
      at = seq, indices[seq, query][indices[seq, query] >= 0]
      score = q[seq, query] @ latent[at].T + q_rope[seq, query] @ k_rope[at].T
      p = np.exp(score * (scale or (q.shape[3] + q_rope.shape[3]) ** -0.5))
      y[seq, query] = p / p.sum(1, keepdims=True) @ latent[at]
test:
  sizes: {b: [1, 2], i: [1, 3], h: [1, 5], c: [16, 32], d: [8, 16], j: [1, 40], n: [1, 7, 70]}
  ranges:
    scale: [0.05, 0.3]
    indices: [-1, size(j)]
