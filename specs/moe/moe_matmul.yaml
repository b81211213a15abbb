name: moe_matmul
doc: >-
  Multiply each block of rows by its expert's weight, as moe_group lays them out. With tokens, the
  rows are first gathered from x. A token or an expert of -1 stands for zeros.
dtypes:
  T: [f16, bf16, f32]
inputs:
  x: T[t, k]
  weight: T[e, n, k]
  block_experts: i32[block]
  tokens: i32[(block, r)]?
constants:
  block_rows: 128
outputs:
  y: T[(block, r), n]
axes:
  r: block_rows
require:
  - block_rows >= 1
compute: |
  rows = x.at(t=tokens, outside=0) if given(tokens) else x.at(t=block * size(r) + r)
  y = dot(rows, weight.at(e=block_experts, outside=0), over=k)
reference: |
  padded = np.concatenate([x, np.zeros((1, x.shape[1]))])
  rows = x[:len(block_experts) * block_rows] if tokens is None else padded[tokens]
  matrices = np.concatenate([weight, np.zeros((1, *weight.shape[1:]))])[block_experts]
  y = rows.reshape(len(matrices), block_rows, x.shape[1]) @ matrices.swapaxes(1, 2)
  y = y.reshape(len(rows), weight.shape[1])
test:
  sizes:
    e: [1, 3]
    block: [1, 3]
    t: [60, 77]
  ranges:
    block_rows: [1, 21]
    block_experts: [-1, size(e)]
    tokens: [-1, size(t)]
  cases:
    - args: {x: [[1], [2]], weight: [[[10]], [[7]]], block_experts: [1, 0],
             tokens: [1, -1, 0, 1], block_rows: 2}
      expect: {y: [[14], [0], [10], [20]]}
