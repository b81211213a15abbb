name: moe_combine
doc: Each token's weighted sum of the experts' rows that it names. A negative row is left out.
dtypes:
  T: [f16, bf16, f32]
  I: [i32, i64]
inputs:
  x: T[r, d]
  rows: I[..., k]
  weights: f32[..., k]
outputs:
  y: T[..., d]
compute: |
  y = sum(where(rows >= 0, weights * x.at(r=maximum(rows, 0)), 0), over=k)
reference: |
  y = (np.where(rows < 0, 0, weights)[..., None] * x[rows]).sum(-2)
test:
  sizes:
    r: [1, 7, 100]
    k: [1, 2, 8]
  ranges:
    rows: [-1, size(r)]
  cases:
    - args: {x: [[.nan], [2], [4]], rows: [[2, -1, 1]], weights: [[0.5, 9, 3]]}
      expect: {y: [[8]]}
