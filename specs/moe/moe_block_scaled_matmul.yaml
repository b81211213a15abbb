name: moe_block_scaled_matmul
doc: moe_matmul on codes, which are scaled as for block_scaled_linear, into the type dtype.
dtypes:
  T: [bf16, f16, f32]
inputs:
  x: f8e4m3[t, (g, c)]
  weight: f8e4m3[e, (i, n), (g, c)]
  x_scale: f32[t, g]
  weight_scale: f32[e, i, g]
  block_experts: i32[block]
  tokens: i32[(block, r)]?
constants:
  block_rows: 128
outputs:
  y: T[(block, r), (i, n)]
axes:
  r: block_rows
require:
  - block_rows >= 1
compute: |
  own = block * size(r) + r
  rows = x.at(t=tokens, outside=0) if given(tokens) else x.at(t=own)
  row_scale = x_scale.at(t=tokens, outside=0) if given(tokens) else x_scale.at(t=own)
  product = dot(rows, weight.at(e=block_experts, outside=0), over=c)
  y = sum(product * (row_scale * weight_scale.at(e=block_experts, outside=0)), over=g)
reference: |
  (_, height, depth), (_, down, groups) = weight.shape, weight_scale.shape
  group = np.arange(depth) * groups // max(depth, 1)
  band = np.arange(height) * down // max(height, 1)
  x, weight = x * x_scale[:, group], weight * weight_scale[:, band][:, :, group]
  padded = np.concatenate([x, np.zeros((1, depth))])
  rows = x[:len(block_experts) * block_rows] if tokens is None else padded[tokens]
  matrices = np.concatenate([weight, np.zeros((1, height, depth))])[block_experts]
  y = rows.reshape(len(matrices), block_rows, depth) @ matrices.swapaxes(1, 2)
  y = y.reshape(len(rows), height)
test:
  sizes:
    e: [1, 3]
    block: [1, 3]
    t: [60, 77]
    g: [1, 3]
    i: [1, 2]
  ranges:
    block_rows: [1, 21]
    block_experts: [-1, size(e)]
    tokens: [-1, size(t)]
