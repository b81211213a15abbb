name: one_hot
doc: For each id, a row with 1 at that position and 0 elsewhere; all 0 if the id is outside.
dtypes:
  I: [i32, u32, i64]
inputs:
  ids: I[...]
scalars:
  num_classes: int
outputs:
  y: i64[..., c]
axes:
  c: num_classes
require:
  - num_classes >= 0
compute: |
  y = c == ids
reference: |
  y = np.equal.outer(ids, np.arange(num_classes)).astype(np.int64)
test:
  ranges:
    ids: [0, 45]
    num_classes: [0, 40]
  cases:
    - args: {ids: [2, 0, -1, 3], num_classes: 3}
      expect: {y: [[0, 0, 1], [1, 0, 0], [0, 0, 0], [0, 0, 0]]}
