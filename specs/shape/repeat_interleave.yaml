name: repeat_interleave
doc: Each element several times over, along one axis.
dtypes:
  T: all
inputs:
  x: T[..., n]
scalars:
  repeats: int
outputs:
  y: T[..., (n, r)]
axes:
  r: repeats
require:
  - repeats >= 0
compute: |
  y = x
reference: |
  y = np.repeat(x, repeats, -1)
test:
  ranges:
    repeats: [0, 5]
  cases:
    - args: {x: [1, 2], repeats: 2}
      expect: {y: [1, 1, 2, 2]}
