name: tile
doc: Several copies of x, end to end along one axis.
dtypes:
  T: all
inputs:
  x: T[..., n]
scalars:
  reps: int
outputs:
  y: T[..., (r, n)]
axes:
  r: reps
require:
  - reps >= 0
compute: |
  y = x
reference: |
  y = np.tile(x, reps)
test:
  ranges:
    reps: [0, 5]
  cases:
    - args: {x: [1, 2], reps: 2}
      expect: {y: [1, 2, 1, 2]}
