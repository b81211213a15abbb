name: exp2
doc: Two to the power of each element.
inputs:
  x: T
outputs:
  y: T
compute: |
  y = exp2(x)
reference: |
  y = np.exp2(x)
test:
  ranges:
    x: [-15, 15]
  cases:
    - args: {x: [-.inf, -1, 0, 10, 2000]}
      expect: {y: [0, 0.5, 1, 1024, .inf]}
