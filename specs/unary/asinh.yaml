name: asinh
doc: The inverse hyperbolic sine.
inputs:
  x: T
outputs:
  y: T
compute: |
  y = asinh(x)
reference: |
  y = np.arcsinh(x)
test:
  ranges:
    x: [-100, 100]
  cases:
    - args: {x: [-1.0e+30, 1.0e-20, .inf]}
      expect: {y: [-69.770700, 1.0e-20, .inf]}
