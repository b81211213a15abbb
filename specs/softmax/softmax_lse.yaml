name: softmax_lse
doc: softmax of x * scale, and each row's log-sum-exp.
dtypes:
  T: [f16, bf16, f32]
inputs:
  x: T[..., n]
scalars:
  scale: 1.0
outputs:
  y: T[..., n]
  lse: f32[...]
compute: |
  score = x * scale
  largest = max(score, over=n)
  e = exp(score - largest)
  total = sum(e, over=n)
  y = e / total
  lse = largest if isinf(largest) else largest + log(total)
reference: |
  lse = np.logaddexp.reduce(scale * x, -1)
  y = np.exp(scale * x - lse[..., None])
test:
  sizes:
    n: [1, 7, 64, 1001]
  cases:
    - args: {x: [[1000, 1000], [-.inf, -.inf]]}
      expect: {y: [[0.5, 0.5], [.nan, .nan]], lse: [1000.6931472, -.inf]}
