name: where
doc: x where the condition holds, else other.
dtypes:
  T: all
inputs:
  condition: bool
  x: T
  other: T
outputs:
  y: T
compute: |
  y = where(condition, x, other)
reference: |
  y = np.where(condition, x, other)
test:
  cases:
    - args: {condition: [true, false], x: [1, .nan], other: [.nan, 2]}
      expect: {y: [1, 2]}
