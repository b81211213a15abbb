name: rope_multi_axis
doc: As rope, where a token has several coordinates, and pair d turns by its coordinate axis_of[d].
dtypes:
  T: floats
  I: [i32, i64]
inputs:
  x: T[..., t, h, (half, d)]
  cos: f32[p, d]
  sin: f32[p, d]
  positions: I[..., t, a]
  axis_of: I[d]
outputs:
  y: T[..., t, h, (half, d)]
axes:
  half: 2
compute: |
  y = rope(x, cos, sin, positions.at(a=axis_of))
reference: |
  turns = (cos + 1j * sin)[positions[..., axis_of], np.arange(len(axis_of))]
  first, second = np.split(x, 2, -1)
  turned = (first + 1j * second) * turns[..., None, :]
  y = np.concatenate([turned.real, turned.imag], -1)
test:
  sizes:
    p: [1, 9, 40]
    a: [3, 1, 2]
  ranges:
    cos: [-1, 1]
    sin: [-1, 1]
    positions: [0, size(p)]
    axis_of: [0, size(a)]
