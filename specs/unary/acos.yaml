name: acos
doc: The inverse cosine, in radians; NaN outside [-1, 1].
inputs:
  x: T
outputs:
  y: T
compute: |
  y = acos(x)
reference: |
  y = np.arccos(x)
test:
  ranges:
    x: [-1, 1]
  cases:
    - args: {x: [-1, 1, 2]}
      expect: {y: [3.1415927, 0, .nan]}
