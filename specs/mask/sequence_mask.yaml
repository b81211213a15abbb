name: sequence_mask
doc: For each length, a row of max_length flags of which the first length are true.
dtypes:
  I: [i32, u32, i64]
inputs:
  lengths: I[...]
scalars:
  max_length: int
outputs:
  y: bool[..., j]
axes:
  j: max_length
require:
  - max_length >= 0
compute: |
  y = j < lengths
reference: |
  y = np.greater.outer(lengths, np.arange(max_length))
test:
  ranges:
    lengths: [0, 45]
    max_length: [0, 40]
  cases:
    - args: {lengths: [0, 2, 5], max_length: 3}
      expect: {y: [[false, false, false], [true, true, false], [true, true, true]]}
