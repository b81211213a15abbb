name: cummax
doc: The greatest value so far along an axis, and the last position that had it. NaN stays.
dtypes:
  T: numbers
inputs:
  x: T[..., n]
outputs:
  values: T[..., n]
  indices: i64[..., n]
compute: |
  values = cummax(x, over=n)
  indices = cummax(where(x == values or x != x, n, 0), over=n)
reference: |
  values = np.maximum.accumulate(x, -1)
  indices = np.maximum.accumulate((x == values) * np.arange(x.shape[-1]), -1)
test:
  cases:
    - args: {x: [[2, 4, 3, 4], [1, .nan, 5, .nan]]}
      expect: {values: [[2, 4, 4, 4], [1, .nan, .nan, .nan]], indices: [[0, 1, 1, 3], [0, 1, 1, 3]]}
