name: rotations
doc: The tables of rotary position embedding, for each position and each pair of a head.
dtypes: {}
scalars:
  positions: int
  pairs: int
  theta: 10000.0
outputs:
  cos: f32[p, d]
  sin: f32[p, d]
axes:
  p: positions
  d: pairs
compute: |
  angle = cast(p, f64) * theta ** (-cast(d, f64) / pairs)
  cos, sin = cos(angle), sin(angle)
reference: |
  turned = np.exp(1j * np.outer(np.arange(positions), 1 / theta ** (np.arange(pairs) / pairs)))
  cos, sin = turned.real, turned.imag
test:
  ranges: {positions: [1, 50], pairs: [1, 40], theta: [100, 100000]}
