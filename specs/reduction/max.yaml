name: max
doc: The greatest value along an axis, or NaN if there is one.
dtypes:
  T: numbers
inputs:
  x: T[..., n]
outputs:
  y: T[...]
compute: |
  y = max(x, over=n)
reference: |
  y = np.sort(x, -1)[..., -1:].sum(-1)
test:
  cases:
    - args: {x: [[-3, -2, -5], [1, .nan, 5], [-.inf, -.inf, -.inf]]}
      expect: {y: [-2, .nan, -.inf]}
