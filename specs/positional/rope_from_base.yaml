name: rope_from_base
doc: As rope with no tables; pair d of D turns by position * base ** (-d / D).
dtypes:
  T: floats
  I: [i32, i64]
inputs:
  x: T[..., t, h, (half, d)]
  positions: I[..., t]?
  start: I[...]?
scalars:
  offset: 0
  base: 10000.0
outputs:
  y: T[..., t, h, (half, d)]
axes:
  half: 2
require:
  - base > 0
compute: |
  position = offset + (cast(positions, i64) if given(positions) else t)
  position = position + start if given(start) else position
  angle = position * exp2(d * (-log2(base) / size(d)))
  partner = x.at(half=1 - half)
  y = x * cos(angle) + where(half == 0, -partner, partner) * sin(angle)
reference: |
  at = np.arange(x.shape[-3]) if positions is None else positions
  at = offset + at + (0 if start is None else start[..., None])
  first, second = np.split(x, 2, -1)
  frequencies = base ** -np.linspace(0, 1, first.shape[-1], endpoint=False)
  turned = (first + 1j * second) * np.exp(1j * at[..., None, None] * frequencies)
  y = np.concatenate([turned.real, turned.imag], -1)
test:
  ranges:
    positions: [0, 200]
    start: [0, 200]
    offset: [0, 200]
    base: [100, 1000000]
  cases:
    - args: {x: [[[1, 0]]], offset: 131071}
      expect: {y: [[[-0.8179835, -0.5752417]]]}
