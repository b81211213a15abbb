name: logsumexp
doc: log(sum(exp(x))) along an axis, without overflow.
inputs:
  x: T[..., n]
outputs:
  y: T[...]
compute: |
  y = logsumexp(x, over=n)
reference: |
  y = np.logaddexp.reduce(x, -1)
test:
  ranges:
    x: [-10, 10]
  cases:
    - args: {x: [[1000, 1000], [-.inf, -.inf], [.inf, .inf], [-.inf, 3]]}
      expect: {y: [1000.6931472, -.inf, .inf, 3]}
