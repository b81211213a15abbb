name: roll
doc: Move elements along one axis; those that pass the end come back at the start.
dtypes:
  T: all
inputs:
  x: T[..., n]
scalars:
  shifts: int
outputs:
  y: T[..., n]
compute: |
  y = x.at(n=n - shifts % size(n), outside=wrap)
reference: |
  y = np.roll(x, shifts, -1)
test:
  ranges:
    shifts: [-3 * size(n) - 1, 3 * size(n) + 1]
  cases:
    - args: {x: [1, 2, 3], shifts: -4}
      expect: {y: [2, 3, 1]}
