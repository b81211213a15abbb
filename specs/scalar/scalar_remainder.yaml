name: scalar_remainder
doc: What is left of x after flooring division by alpha; it has the sign of alpha.
dtypes:
  T: numbers
inputs:
  x: T
scalars:
  alpha: T
outputs:
  y: T
compute: |
  y = x % alpha
reference: |
  y = np.remainder(x, alpha)
test:
  cases:
    - args: {x: [-7, -1, 7], alpha: 3}
      expect: {y: [2, 2, 1]}
