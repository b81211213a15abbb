name: choose_token
doc: The logits after the last of t new tokens, and the likeliest token. Adds t to `length`.
dtypes:
  T: [f16, bf16, f32]
inputs:
  x: T[b, t, k]
  gain: T[k]
  weight: T[v, k]
updates:
  length: i32[b]
scalars:
  eps: 1.0e-5
outputs:
  logits: f32[b, v]
  token: i64[b]
compute: |
  normal = cast(rms_norm(x.at(t=size(t) - 1), gain, eps=eps, over=k), T)
  logits = dot(normal, weight, over=k)
  token = argmax(logits, over=v)
  length = length + size(t)
test:
  ranges: {eps: [1.0e-6, 0.01]}
