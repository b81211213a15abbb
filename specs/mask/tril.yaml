name: tril
doc: Each matrix with zeros above a diagonal, counted upwards from the main one.
dtypes:
  T: all
inputs:
  x: T[..., i, j]
scalars:
  diagonal: 0
outputs:
  y: T[..., i, j]
compute: |
  y = where(j - i <= diagonal, x, 0)
reference: |
  y = np.tril(x, diagonal)
test:
  ranges:
    diagonal: [-4, 5]
  cases:
    - args: {x: [[1, 2, .inf], [4, .nan, 6]]}
      expect: {y: [[1, 0, 0], [4, .nan, 0]]}
