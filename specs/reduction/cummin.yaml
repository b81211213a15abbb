name: cummin
doc: The least value so far along an axis, and the last position that had it. NaN stays.
dtypes:
  T: numbers
inputs:
  x: T[..., n]
outputs:
  values: T[..., n]
  indices: i64[..., n]
compute: |
  values = cummin(x, over=n)
  indices = cummax(where(x == values or x != x, n, 0), over=n)
reference: |
  values = np.minimum.accumulate(x, -1)
  indices = np.maximum.accumulate((x == values) * np.arange(x.shape[-1]), -1)
test:
  cases:
    - args: {x: [[4, 2, 3, 2], [1, .nan, 5, .nan]]}
      expect: {values: [[4, 2, 2, 2], [1, .nan, .nan, .nan]], indices: [[0, 1, 1, 3], [0, 1, 1, 3]]}
