name: scalar_rxlogy
doc: The product alpha * log(x), taken as 0 where alpha is 0 unless x is NaN.
inputs:
  x: T
scalars:
  alpha: T
outputs:
  y: T
compute: |
  y = xlogy(alpha, x)
reference: |
  y = alpha * np.log(np.where((alpha == 0) & ~np.isnan(x), 1, x))
test:
  ranges:
    x: [0.01, 10]
