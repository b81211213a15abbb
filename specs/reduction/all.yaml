name: all
doc: Whether no value along an axis is zero.
dtypes:
  T: all
inputs:
  x: T[..., n]
outputs:
  y: bool[...]
compute: |
  y = all(x, over=n)
reference: |
  y = np.count_nonzero(x, -1) == x.shape[-1]
test:
  prepare: |
    x[x == 0] = 1
    x[rng.random(x.shape) * x.shape[-1] < 0.7] = 0
