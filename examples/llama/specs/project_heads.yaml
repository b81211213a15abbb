name: project_heads
doc: >-
  Normalises t new tokens, projects them to heads, rotates the queries and keys, and appends the keys
  and values to the cache, which holds `length` tokens. The heads of weight are the queries', the
  keys' and the values'.
dtypes:
  T: [f16, bf16, f32]
inputs:
  x: T[b, t, k]
  gain: T[k]
  weight: T[half, h, d, k]
  cos: f32[j, d]
  sin: f32[j, d]
  length: i32[b]
updates:
  queries: T[b, q, t, (half, d)]
  cache: T[b, kv, j, (half, d)]
scalars:
  eps: 1.0e-5
axes:
  half: 2
  h: size(q) + size(kv)
require:
  - size(kv) % 2 == 0
compute: |
  normal = cast(rms_norm(x, gain, eps=eps, over=k), T)
  # Two products of one operand share a kernel, so a thread holds both numbers of a pair.
  first = dot(normal, weight.at(half=0), over=k)
  second = dot(normal, weight.at(half=1), over=k)
  position = length + t
  is_value = h >= size(q) + size(kv) // 2
  cosine = where(is_value, 1, cos.at(j=position))
  sine = where(is_value, 0, sin.at(j=position))
  low = first * cosine - second * sine
  high = second * cosine + first * sine
  queries.put(low, q=h, half=0, outside=skip)
  queries.put(high, q=h, half=1, outside=skip)
  cache.put(low, kv=h - size(q), j=position, half=0, outside=skip)
  cache.put(high, kv=h - size(q), j=position, half=1, outside=skip)
test:
  sizes: {b: [1, 2], t: [1, 3, 20], q: [1, 4], kv: [2, 4], j: [24, 30], d: [4, 16]}
  ranges: {cos: [-1, 1], sin: [-1, 1], length: [0, 5], eps: [1.0e-6, 0.01]}
