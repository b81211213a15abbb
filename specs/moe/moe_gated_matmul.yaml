name: moe_gated_matmul
doc: moe_matmul by a gate's rows and then as many more, giving activation(gate) * up.
dtypes:
  T: [f16, bf16, f32]
inputs:
  x: T[t, k]
  weight: T[e, (half, n), k]
  block_experts: i32[block]
  tokens: i32[(block, r)]
constants:
  block_rows: 128
  activation: silu
outputs:
  y: T[(block, r), n]
axes:
  r: block_rows
  half: 2
require:
  - block_rows >= 1
compute: |
  rows = x.at(t=tokens, outside=0)
  gate = dot(rows, weight.at(e=block_experts, half=0, outside=0), over=k)
  up = dot(rows, weight.at(e=block_experts, half=1, outside=0), over=k)
  y = activation(gate) * up
reference: |
  rows = np.concatenate([x, np.zeros((1, x.shape[1]))])[tokens]
  matrices = np.concatenate([weight, np.zeros((1, *weight.shape[1:]))])[block_experts]
  both = rows.reshape(len(matrices), block_rows, x.shape[1]) @ matrices.swapaxes(1, 2)
  z, up = np.split(both.reshape(len(rows), weight.shape[1]), 2, -1)
  slope = {"silu": z, "gelu": np.sqrt(8 / np.pi) * (z + 0.044715 * z ** 3)}[activation]
  y = z / (1 + np.exp(-slope)) * up
test:
  sizes:
    e: [1, 3]
    block: [1, 3]
  ranges:
    block_rows: [1, 21]
    block_experts: [-1, size(e)]
    tokens: [-1, size(t)]
