name: dequantize_blocks
doc: Multiply each block of a matrix of codes by its scale, into the type given as dtype.
dtypes:
  Q: [f8e4m3, f8e5m2, i8]
  T: [f32, f16, bf16]
inputs:
  codes: Q[..., (i, r), (j, c)]
  scale: f32[..., i, j]
outputs:
  y: T[..., (i, r), (j, c)]
compute: |
  y = codes * scale
reference: |
  (rows, columns), (down, across) = codes.shape[-2:], scale.shape[-2:]
  y = codes * scale.repeat(rows // down, -2).repeat(columns // across, -1)
test:
  sizes:
    i: [1, 2]
    j: [1, 3]
