name: scalar_clamp
doc: x held between the scalars min and max; max wins a conflict.
dtypes:
  T: numbers
inputs:
  x: T
scalars:
  min: T
  max: T
outputs:
  y: T
compute: |
  y = clamp(x, min, max)
reference: |
  y = np.clip(x, min, max)
test:
  ranges:
    x: [-4, 10]
    min: [0, 3]
    max: [2, 7]
  cases:
    - args: {x: [-.inf, 0.5, 5, .nan], min: 0, max: 1}
      expect: {y: [0, 0.5, 1, .nan]}
    - args: {x: [0, 5], min: 3, max: 2}
      expect: {y: [2, 2]}
