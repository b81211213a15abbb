name: threshold
doc: value where x is at most the threshold, else x.
dtypes:
  T: numbers
inputs:
  x: T
scalars:
  threshold: T
  value: T
outputs:
  y: T
compute: |
  y = value if x <= threshold else x
reference: |
  y = x.copy()
  y[x <= threshold] = value
test:
  ranges:
    x: [-8, 8]
    threshold: [0, 4]
    value: [0, 20]
  cases:
    - args: {x: [-.inf, 1, 1.5, .nan], threshold: 1, value: 9}
      expect: {y: [9, 9, 1.5, .nan]}
