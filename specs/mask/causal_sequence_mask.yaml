name: causal_sequence_mask
doc: For each length, the causal mask with the keys from that length on hidden as well.
dtypes:
  I: [i32, u32, i64]
inputs:
  lengths: I[...]
scalars:
  queries: int
  keys: int
outputs:
  y: bool[..., i, j]
axes:
  i: queries
  j: keys
require:
  - queries >= 0 and keys >= 0
compute: |
  y = j - i <= keys - queries and j < lengths
reference: |
  present = np.greater.outer(lengths, np.arange(keys))
  y = present[..., None, :] & np.tri(queries, keys, keys - queries, dtype=bool)
test:
  ranges:
    lengths: [0, 24]
    queries: [0, 12]
    keys: [0, 20]
  cases:
    - args: {lengths: [2], queries: 3, keys: 3}
      expect: {y: [[[true, false, false], [true, true, false], [true, true, false]]]}
