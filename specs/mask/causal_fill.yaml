name: causal_fill
doc: Scores with value wherever key j is in the future of query i; their last ones line up.
dtypes:
  T: [f8e4m3, f8e5m2, f16, bf16, f32, f64]
inputs:
  x: T[..., i, j]
scalars:
  value: -.inf
outputs:
  y: T[..., i, j]
compute: |
  y = where(j - i <= size(j) - size(i), x, value)
reference: |
  queries, keys = x.shape[-2:]
  y = np.where(np.tri(queries, keys, keys - queries, dtype=bool), x, value)
test:
  ranges:
    value: [-400, 0]
  cases:
    - args: {x: [[1, 2, .nan], [4, 5, 6]]}
      expect: {y: [[1, 2, -.inf], [4, 5, 6]]}
