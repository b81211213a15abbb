name: rope
doc: Rotate each head's two halves by the tables' row offset + start + (positions or t).
dtypes:
  T: floats
  I: [i32, i64]
inputs:
  x: T[..., t, h, (half, d)]
  cos: f32[p, d]
  sin: f32[p, d]
  positions: I[..., t]?
  start: I[...]?
scalars:
  offset: 0
outputs:
  y: T[..., t, h, (half, d)]
axes:
  half: 2
compute: |
  position = offset + (cast(positions, i64) if given(positions) else t)
  position = position + start if given(start) else position
  partner = x.at(half=1 - half)
  y = x * cos.at(p=position) + where(half == 0, -partner, partner) * sin.at(p=position)
reference: |
  at = np.arange(x.shape[-3]) if positions is None else positions
  at = offset + at + (0 if start is None else start[..., None])
  first, second = np.split(x, 2, -1)
  turned = (first + 1j * second) * (cos + 1j * sin)[at][..., None, :]
  y = np.concatenate([turned.real, turned.imag], -1)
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
  cases:
    - args: {x: [[[1, 2, 3, 4]]], cos: [[1, 1], [0, 1]], sin: [[0, 0], [1, 0]], offset: 1}
      expect: {y: [[[-3, 2, 1, 4]]]}
