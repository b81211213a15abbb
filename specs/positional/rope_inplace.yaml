name: rope_inplace
doc: As rope, changing x itself; pass a view of each head's start to rotate only that.
dtypes:
  T: floats
  I: [i32, i64]
inputs:
  cos: f32[p, d]
  sin: f32[p, d]
  positions: I[..., t]?
  start: I[...]?
updates:
  x: T[..., t, h, (half, d)]
scalars:
  offset: 0
axes:
  half: 2
compute: |
  position = offset + (cast(positions, i64) if given(positions) else t)
  position = position + start if given(start) else position
  cosine, sine = cos.at(p=position), sin.at(p=position)
  # One thread reads and writes both halves, so x needs no copy.
  first, second = x.at(half=0), x.at(half=1)
  x.put(first * cosine - second * sine, half=0)
  x.put(second * cosine + first * sine, half=1)
reference: |
  at = np.arange(x.shape[-3]) if positions is None else positions
  at = offset + at + (0 if start is None else start[..., None])
  first, second = np.split(x, 2, -1)
  turned = (first + 1j * second) * (cos + 1j * sin)[at][..., None, :]
  x = np.concatenate([turned.real, turned.imag], -1)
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
