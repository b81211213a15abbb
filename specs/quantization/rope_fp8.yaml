name: rope_fp8
doc: rope, divided by scale and saturated to the fp8 type given as dtype.
dtypes:
  T: [f16, bf16, f32]
  I: [i32, i64]
  Q: [f8e4m3, f8e5m2]
inputs:
  x: T[..., t, h, (half, d)]
  cos: f32[p, d]
  sin: f32[p, d]
  scale: f32[]
  positions: I[..., t]?
scalars:
  offset: 0
outputs:
  codes: Q[..., t, h, (half, d)]
axes:
  half: 2
compute: |
  codes = rope(x, cos, sin, positions, offset=offset) / scale
reference: |
  at = offset + (np.arange(x.shape[-3]) if positions is None else positions)
  first, second = np.split(x, 2, -1)
  turned = (first + 1j * second) * (cos + 1j * sin)[at][..., None, :]
  codes = np.concatenate([turned.real, turned.imag], -1) / scale
test:
  sizes:
    t: [1, 3, 6]
    p: [10, 12]
  ranges:
    cos: [-1, 1]
    sin: [-1, 1]
    scale: [0.01, 2]
    positions: [0, 6]
    offset: [0, 3]
