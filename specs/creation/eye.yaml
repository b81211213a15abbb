name: eye
doc: An n by m matrix with 1 on the diagonal and 0 elsewhere; square if m is left at -1.
dtypes:
  T: all
scalars:
  n: int
  m: -1
outputs:
  y: T[i, j]
axes:
  i: n
  j: n if m == -1 else m
require:
  - n >= 0 and m >= -1
compute: |
  y = i == j
reference: |
  y = np.eye(n, n if m == -1 else m)
test:
  ranges:
    n: [0, 40]
    m: [-1, 40]
  cases:
    - args: {n: 2}
      expect: {y: [[1, 0], [0, 1]]}
    - args: {n: 2, m: 3}
      expect: {y: [[1, 0, 0], [0, 1, 0]]}
