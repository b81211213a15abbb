name: concat
doc: Join any number of tensors along one axis.
dtypes:
  T: all
inputs:
  parts: list[T[..., n]]
outputs:
  y: T[..., m]
compute: |
  y = concat(parts, over=n, into=m)
reference: |
  y = np.concatenate(parts, axis=-1)
test:
  cases:
    - args: {parts: [[1, 2], [], [3]]}
      expect: {y: [1, 2, 3]}
