name: rope_interleaved
doc: As rope, but pairing each even element of a head with the next.
dtypes:
  T: floats
  I: [i32, i64]
inputs:
  x: T[..., t, h, n]
  cos: f32[p, d]
  sin: f32[p, d]
  positions: I[..., t]?
  start: I[...]?
scalars:
  offset: 0
outputs:
  y: T[..., t, h, n]
axes:
  n: 2 * size(d)
compute: |
  position = offset + (cast(positions, i64) if given(positions) else t)
  position = position + start if given(start) else position
  # One axis rather than (d, 2), whose rows would be shorter than a vector.
  partner = x.at(n=n ^ 1, outside=clamp)
  turned = where(n & 1, partner, -partner)
  y = x * cos.at(p=position, d=n // 2) + turned * sin.at(p=position, d=n // 2)
reference: |
  at = np.arange(x.shape[-3]) if positions is None else positions
  at = offset + at + (0 if start is None else start[..., None])
  turned = (x[..., ::2] + 1j * x[..., 1::2]) * (cos + 1j * sin)[at][..., None, :]
  y = np.empty((*turned.shape[:-1], x.shape[-1]))
  y[..., ::2], y[..., 1::2] = turned.real, turned.imag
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
    - args: {x: [[[1, 2, 3, 4]]], cos: [[0, 1]], sin: [[1, 0]]}
      expect: {y: [[[-2, 1, 3, 4]]]}
