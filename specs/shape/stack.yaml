name: stack
doc: Join any number of tensors of one shape along a new axis.
dtypes:
  T: all
inputs:
  parts: list[T]
outputs:
  y: T[..., m]
compute: |
  y = concat(parts, into=m)
reference: |
  y = np.stack(parts, axis=-1)
test:
  cases:
    - args: {parts: [[1, 2], [3, 4], [5, 6]]}
      expect: {y: [[1, 3, 5], [2, 4, 6]]}
