name: any
doc: Whether any value along an axis is not zero.
dtypes:
  T: all
inputs:
  x: T[..., n]
outputs:
  y: bool[...]
compute: |
  y = any(x, over=n)
reference: |
  y = np.count_nonzero(x, -1) > 0
test:
  prepare: |
    x[rng.random(x.shape) * x.shape[-1] > 0.7] = 0
  cases:
    - args: {x: [[0, -0.0], [0, .nan]]}
      expect: {y: [false, true]}
