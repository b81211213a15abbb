name: argmin
doc: The first position of the least value along an axis. NaN counts as the least.
dtypes:
  T: numbers
inputs:
  x: T[..., n]
outputs:
  y: i64[...]
compute: |
  y = argmin(x, over=n)
reference: |
  y = np.argmin(x, -1) if x.size else 0
test:
  cases:
    - args: {x: [[4, 2, 3, 2], [1, .nan, -5, .nan], [.inf, .inf, .inf, .inf]]}
      expect: {y: [1, 1, 0]}
