name: attend_cache
doc: >-
  Causal attention of t new tokens, which follow `length` others in the cache. The kernel reads no
  tile of the cache beyond them.
dtypes:
  T: [f16, bf16, f32]
inputs:
  queries: T[b, (g, r), t, d]
  cache: T[b, (kind, g), j, d]
  length: i32[b]
outputs:
  y: T[b, t, (g, r, d)]
axes:
  kind: 2
compute: |
  score = dot(queries, cache.at(kind=0), over=d) * rsqrt(size(d))
  y = attend(score, cache.at(kind=1), over=j, mask=j <= length + t)
test:
  sizes: {b: [1, 2], g: [1, 2], r: [1, 3], t: [1, 5], j: [7, 70], d: [16, 24]}
  ranges: {length: [0, size(j)]}
