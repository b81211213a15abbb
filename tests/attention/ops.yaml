name: accumulated
doc: Adds to its result in place, so a row that is written twice shows.
dtypes:
  T: [bf16]
inputs:
  q: T[b, h, i, d]
  k: T[b, h, j, d]
  v: T[b, h, j, e]
updates:
  y: T[b, h, i, e]
compute: |
  y = y + attend(dot(q, k, over=d) / sqrt(size(d)), v, over=j, mask=j <= i + size(j) - size(i))
---
name: packed
doc: Q, K and V are slices of one tensor, the query is scaled and rounded, and only lse is kept too.
dtypes:
  T: [f16]
inputs:
  qkv: T[b, j, part, h, d]
outputs:
  y: T[b, i, h, d]
  lse: f32[b, i, h]
axes:
  i: size(j)
compute: |
  q = cast(qkv.at(part=0, j=i) * 0.25, T)
  mean, lse = attend_lse(dot(q, qkv.at(part=1), over=d), qkv.at(part=2), over=j)
  y = mean * 2 + lse
---
name: no_dot
doc: The scores are in memory, and the values have no axis of their own.
inputs:
  score: T[i, j]
  v: T[j]
outputs:
  y: T[i]
compute: |
  y = attend(score, v, over=j, sink=0.5)
---
name: only_lse
inputs:
  q: i8[i, d]
  k: i8[j, d]
  v: f32[j, e]
outputs:
  lse: f32[i]
compute: |
  product = dot(q, k, over=d)
  _, lse = attend_lse(product / 64, v, over=j, mask=product > 0)
---
name: tempered
inputs:
  q: f32[i, d]
  k: f32[j, d]
  v: f32[j, e]
scalars:
  temperature: float
outputs:
  y: f32[i, e]
compute: |
  y = attend(dot(q, k, over=d) / temperature, v, over=j)
