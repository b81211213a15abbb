name: repeat_kv
doc: Each key or value head once for each of the query heads that share it.
dtypes:
  T: all
inputs:
  x: T[..., h, t, d]
scalars:
  repeats: int
outputs:
  y: T[..., (h, r), t, d]
axes:
  r: repeats
require:
  - repeats >= 1
compute: |
  y = x
reference: |
  y = np.repeat(x, repeats, -3)
test:
  ranges:
    repeats: [1, 5]
