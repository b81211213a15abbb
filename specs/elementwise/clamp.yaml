name: clamp
doc: x held between the tensors min and max, either of which may be left out; max wins a conflict.
dtypes:
  T: numbers
inputs:
  x: T
  min: T?
  max: T?
outputs:
  y: T
compute: |
  raised = maximum(x, min) if given(min) else x
  y = minimum(raised, max) if given(max) else raised
reference: |
  y = x if min is None and max is None else np.clip(x, min, max)
test:
  cases:
    - args: {x: [-5, 0.5, 5, 0, .nan], min: [0, 0, 0, 3, 0], max: [1, 1, 1, 2, 1]}
      expect: {y: [0, 0.5, 1, 2, .nan]}
