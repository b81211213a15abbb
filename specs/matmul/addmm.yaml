name: addmm
doc: beta * c + alpha * (a @ b), with any batch axes. When beta is 0, even a NaN in c is ignored.
inputs:
  c: T[..., m, n]
  a: T[..., m, k]
  b: T[..., k, n]
scalars:
  beta: 1.0
  alpha: 1.0
outputs:
  y: T[..., m, n]
compute: |
  y = alpha * dot(a, b, over=k) + where(beta == 0, 0, beta * c)
reference: |
  y = alpha * (a @ b) + (beta * c if beta else np.zeros_like(c))
test:
  cases:
    - args: {c: [[.nan]], a: [[1, 2]], b: [[3], [4]], beta: 0, alpha: 2}
      expect: {y: [[22]]}
