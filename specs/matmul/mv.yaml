name: mv
doc: The product of a matrix and a vector, whose batch axes broadcast.
inputs:
  a: T[..., m, k]
  x: T[..., k]
outputs:
  y: T[..., m]
compute: |
  y = dot(a, x, over=k)
reference: |
  y = (a @ x[..., None])[..., 0]
