name: transpose
doc: Each matrix with its rows and columns exchanged, as a new tensor.
dtypes:
  T: all
inputs:
  x: T[..., i, j]
outputs:
  y: T[..., j, i]
compute: |
  y = x
reference: |
  y = np.swapaxes(x, -1, -2)
test:
  cases:
    - args: {x: [[1, 2], [3, 4]]}
      expect: {y: [[1, 3], [2, 4]]}
