name: scalar_xlogy
doc: The product x * log(alpha), taken as 0 where x is 0 unless alpha is NaN.
inputs:
  x: T
scalars:
  alpha: T
outputs:
  y: T
compute: |
  y = xlogy(x, alpha)
reference: |
  y = x * np.log(np.where((x == 0) & ~np.isnan(alpha), 1, alpha))
test:
  ranges:
    alpha: [0.01, 10]
  cases:
    - args: {x: [0, 1], alpha: 0}
      expect: {y: [0, -.inf]}
