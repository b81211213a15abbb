name: grouped_matmul
doc: Multiply each matrix of a by the matrix of b that its index names.
dtypes:
  T: [f16, bf16, f32]
inputs:
  a: T[g, m, k]
  b: T[e, k, n]
  index: i32[g]
outputs:
  y: T[g, m, n]
compute: |
  y = dot(a, b.at(e=index), over=k)
reference: |
  y = a @ b[index]
test:
  sizes:
    e: [1, 3]
  ranges:
    index: [0, size(e)]
