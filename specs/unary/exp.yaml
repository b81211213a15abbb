name: exp
doc: The natural exponential.
inputs:
  x: T
outputs:
  y: T
compute: |
  y = exp(x)
reference: |
  y = np.exp(x)
test:
  ranges:
    x: [-10, 10]
  cases:
    - args: {x: [-.inf, 0, 1, 1000]}
      expect: {y: [0, 1, 2.7182818, .inf]}
