name: cbrt
doc: The real cube root, which keeps the sign.
inputs:
  x: T
outputs:
  y: T
compute: |
  y = cbrt(x)
reference: |
  y = np.cbrt(x)
test:
  ranges:
    x: [-100, 100]
  cases:
    - args: {x: [-.inf, -8, 0, 27]}
      expect: {y: [-.inf, -2, 0, 3]}
