name: flip
doc: The elements along one axis, in reverse order.
dtypes:
  T: all
inputs:
  x: T[..., n]
outputs:
  y: T[..., n]
compute: |
  y = x.at(n=size(n) - 1 - n)
reference: |
  y = np.flip(x, -1)
