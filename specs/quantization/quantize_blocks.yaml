name: quantize_blocks
doc: quantize_rows, with one scale for each block of a matrix.
dtypes:
  T: [f16, bf16, f32]
  Q: [f8e4m3, f8e5m2, i8]
inputs:
  x: T[..., (i, r), (j, c)]
constants:
  block_rows: 128
  block_columns: 128
  power_of_two: false
outputs:
  codes: Q[..., (i, r), (j, c)]
  scale: f32[..., i, j]
axes:
  r: block_rows
  c: block_columns
require:
  - block_rows >= 1 and block_columns >= 1
compute: |
  codes, scale = quantize_rows(x, power_of_two, over=(r, c), dtype=Q)
reference: |
  *batch, rows, columns = x.shape
  blocks = x.reshape(*batch, rows // block_rows, block_rows, columns // block_columns, block_columns)
  scale = np.abs(blocks).max((-3, -1), initial=1e-12) / {"f8e4m3": 448, "f8e5m2": 57344, "i8": 127}[Q]
  scale = 2 ** np.ceil(np.log2(scale)) if power_of_two else scale
  codes = x / scale.repeat(block_rows, -2).repeat(block_columns, -1)
  codes = np.round(codes) if Q == "i8" else codes
test:
  sizes:
    i: [1, 2]
    j: [1, 3]
  ranges:
    block_rows: [3, 4]
    block_columns: [8, 9]
