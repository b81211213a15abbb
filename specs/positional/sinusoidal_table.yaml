name: sinusoidal_table
doc: The Transformer's position table, with sines in even columns and cosines in odd ones.
scalars:
  length: int
  dim: int
  base: 10000.0
outputs:
  y: T[t, (d, half)]
axes:
  t: length
  d: dim // 2
  half: 2
require:
  - length >= 0 and base > 0
  - dim >= 0 and dim % 2 == 0
compute: |
  angle = t * exp2(d * (-log2(base) / size(d)))
  y = where(half == 0, sin(angle), cos(angle))
reference: |
  angles = np.outer(np.arange(length), base ** -np.linspace(0, 1, dim // 2, endpoint=False))
  y = np.stack([np.sin(angles), np.cos(angles)], -1).reshape(length, dim)
test:
  ranges:
    length: [0, 60]
    dim: [0, 66]
    base: [100, 1000000]
  cases:
    - args: {length: 1, dim: 4}
      expect: {y: [[0, 1, 0, 1]]}
