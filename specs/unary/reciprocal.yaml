name: reciprocal
doc: One over each element.
inputs:
  x: T
outputs:
  y: T
compute: |
  y = reciprocal(x)
reference: |
  y = 1 / x
test:
  cases:
    - args: {x: [-0.0, 0, 4, .inf]}
      expect: {y: [-.inf, .inf, 0.25, 0]}
