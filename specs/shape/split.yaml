name: split
doc: Cut a tensor along one axis into pieces of the given sizes.
dtypes:
  T: all
inputs:
  x: T[..., m]
scalars:
  sizes: list[int]
outputs:
  parts: list[T[..., n]]
axes:
  m: sum(sizes)
compute: |
  parts = split(x, over=m, into=n, sizes=sizes)
reference: |
  parts = np.split(x, np.cumsum(sizes)[:-1], axis=-1)
test:
  ranges:
    sizes: [0, 9]
  cases:
    - args: {x: [1, 2, 3], sizes: [2, 0, 1]}
      expect: {parts: [[1, 2], [], [3]]}
