name: rope_qk
doc: rope of queries and of keys, which may have fewer heads.
dtypes:
  T: floats
  I: [i32, i64]
inputs:
  q: T[..., t, h, (half, d)]
  k: T[..., t, g, (half, d)]
  cos: f32[p, d]
  sin: f32[p, d]
  positions: I[..., t]?
  start: I[...]?
scalars:
  offset: 0
outputs:
  q_out: T[..., t, h, (half, d)]
  k_out: T[..., t, g, (half, d)]
axes:
  half: 2
compute: |
  q_out = rope(q, cos, sin, positions, start, offset)
  k_out = rope(k, cos, sin, positions, start, offset, h=g)
reference: |
  at = np.arange(q.shape[-3]) if positions is None else positions
  at = offset + at + (0 if start is None else start[..., None])
  def rotated(x):
      first, second = np.split(x, 2, -1)
      turned = (first + 1j * second) * (cos + 1j * sin)[at][..., None, :]
      return np.concatenate([turned.real, turned.imag], -1)
  q_out, k_out = rotated(q), rotated(k)
test:
  sizes:
    t: [1, 3, 6]
    p: [10, 12]
  ranges:
    cos: [-1, 1]
    sin: [-1, 1]
    positions: [0, 6]
    start: [0, 3]
    offset: [0, 3]
