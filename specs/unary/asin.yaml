name: asin
doc: The inverse sine, in radians; NaN outside [-1, 1].
inputs:
  x: T
outputs:
  y: T
compute: |
  y = asin(x)
reference: |
  y = np.arcsin(x)
test:
  ranges:
    x: [-1, 1]
  cases:
    - args: {x: [-1, 0, 2]}
      expect: {y: [-1.5707963, 0, .nan]}
