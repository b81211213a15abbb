name: masked_matmul
doc: a @ b for the first `counts` rows of each matrix in a batch. The other rows of y are 0.
dtypes:
  T: [f16, bf16, f32]
inputs:
  a: T[g, m, k]
  b: T[g, k, n]
  counts: i32[g]
outputs:
  y: T[g, m, n]
compute: |
  y = where(m < counts, dot(a, b, over=k), 0)
reference: |
  y = np.zeros((*a.shape[:2], b.shape[2]))
  for index, count in enumerate(np.maximum(counts, 0)):
      y[index, :count] = a[index, :count] @ b[index]
test:
  ranges:
    counts: [0, size(m) + 1]
  cases:
    - args: {a: [[[2], [.nan]]], b: [[[3]]], counts: [1]}
      expect: {y: [[[6], [0]]]}
