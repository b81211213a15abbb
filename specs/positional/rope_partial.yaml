name: rope_partial
doc: As rope, on as much of the start of each head as the tables cover; the rest is copied.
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
constants:
  interleaved: false
outputs:
  y: T[..., t, h, n]
require:
  - 1 <= size(d) <= size(n) // 2
compute: |
  position = offset + (cast(positions, i64) if given(positions) else t)
  position = position + start if given(start) else position
  gap = 1 if interleaved else size(d)
  is_first = n % 2 == 0 if interleaved else n < gap
  pair = minimum(n // 2 if interleaved else where(is_first, n, n - gap), size(d) - 1)
  partner = where(is_first, -x.at(n=n + gap, outside=0), x.at(n=n - gap, outside=0))
  turned = x * cos.at(p=position, d=pair) + partner * sin.at(p=position, d=pair)
  y = where(n < 2 * size(d), turned, x)
reference: |
  at = np.arange(x.shape[-3]) if positions is None else positions
  at = offset + at + (0 if start is None else start[..., None])
  pairs = np.arange(cos.shape[1])
  first, second = (2 * pairs, 2 * pairs + 1) if interleaved else (pairs, pairs + len(pairs))
  turned = (x[..., first] + 1j * x[..., second]) * (cos + 1j * sin)[at][..., None, :]
  y = np.broadcast_to(x, (*turned.shape[:-1], x.shape[-1])).copy()
  y[..., first], y[..., second] = turned.real, turned.imag
test:
  sizes:
    t: [1, 3, 6]
    p: [10, 12]
    d: [1, 3, 8]
    n: [2, 17, 32]
  ranges:
    cos: [-1, 1]
    sin: [-1, 1]
    positions: [0, 6]
    start: [0, 3]
    offset: [0, 3]
  cases:
    - args: {x: [[[1, 2, 3, 4, 5]]], cos: [[0, 1]], sin: [[1, 0]]}
      expect: {y: [[[-3, 2, 1, 4, 5]]]}
    - args: {x: [[[1, 2, 3, 4, 5]]], cos: [[0, 1]], sin: [[1, 0]], interleaved: true}
      expect: {y: [[[-2, 1, 3, 4, 5]]]}
