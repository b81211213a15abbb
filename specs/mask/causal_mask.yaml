name: causal_mask
doc: True where query i may see key j, with the last query lined up with the last key.
scalars:
  queries: int
  keys: int
outputs:
  y: bool[i, j]
axes:
  i: queries
  j: keys
require:
  - queries >= 0 and keys >= 0
compute: |
  y = j - i <= keys - queries
reference: |
  y = np.tri(queries, keys, keys - queries, dtype=bool)
test:
  ranges:
    queries: [0, 40]
    keys: [0, 40]
  cases:
    - args: {queries: 2, keys: 3}
      expect: {y: [[true, true, false], [true, true, true]]}
    - args: {queries: 3, keys: 1}
      expect: {y: [[false], [false], [true]]}
