name: alibi_bias
doc: Minus each head's ALiBi slope times the distance from query to key; their last ones line up.
scalars:
  heads: int
  queries: int
  keys: int
outputs:
  y: T[h, i, j]
axes:
  h: heads
  i: queries
  j: keys
require:
  - heads >= 1 and queries >= 0 and keys >= 0
compute: |
  # Heads past a power of two take every other slope of the next power.
  whole = exp2(floor(log2(heads)))
  rank = where(h < whole, h + 1, h - whole + 0.5)
  y = exp2(rank * (-8 / whole)) * -abs(j - i - (keys - queries))
reference: |
  whole = 1 << (heads.bit_length() - 1)
  slopes = [2 ** (-8 * (np.arange(count) + 1) / count) for count in (whole, 2 * whole)]
  slopes = np.concatenate([slopes[0], slopes[1][::2]])[:heads]
  distances = np.abs(np.subtract.outer(np.arange(keys - queries, keys), np.arange(keys)))
  y = np.multiply.outer(slopes, -distances)
test:
  ranges:
    heads: [1, 14]
    queries: [0, 20]
    keys: [0, 40]
  cases:
    - args: {heads: 3, queries: 1, keys: 2}
      expect: {y: [[[-0.0625, 0]], [[-0.00390625, 0]], [[-0.25, 0]]]}
