name: argmax
doc: The first position of the greatest value along an axis. NaN counts as the greatest.
dtypes:
  T: numbers
inputs:
  x: T[..., n]
outputs:
  y: i64[...]
compute: |
  y = argmax(x, over=n)
reference: |
  y = np.argmax(x, -1) if x.size else 0
test:
  cases:
    - args: {x: [[2, 4, 3, 4], [1, .nan, 5, .nan], [-.inf, -.inf, -.inf, -.inf]]}
      expect: {y: [1, 1, 0]}
    - args: {x: [[1, 2, 3], [4, 6, 5]], axis: null}
      expect: {y: 4}
