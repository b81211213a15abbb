name: sqrt
doc: The square root; NaN below zero.
inputs:
  x: T
outputs:
  y: T
compute: |
  y = sqrt(x)
reference: |
  y = np.sqrt(x)
test:
  ranges:
    x: [0, 100]
  cases:
    - args: {x: [-1, 0, 6.25, .inf]}
      expect: {y: [.nan, 0, 2.5, .inf]}
