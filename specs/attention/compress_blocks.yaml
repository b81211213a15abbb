name: compress_blocks
doc: >
  One key or value for each whole block of tokens, the blocks starting stride apart: their mean, or
  with gates, their sum weighted by the softmax of those over the block.
inputs:
  x: T[..., j, d]
  gates: T[..., j, d]?
constants:
  block_size: 32
  stride: 16
outputs:
  y: T[..., n, d]
axes:
  slot: block_size
  n: maximum((size(j) - block_size) // stride + 1, 0)
require:
  - block_size >= 1 and stride >= 1
compute: |
  tokens = x.at(j=n * stride + slot)
  logits = gates.at(j=n * stride + slot) if given(gates) else 0
  weights = exp(logits - max(logits, over=slot)) if given(gates) else 1
  y = sum(weights * tokens, over=slot) / (sum(weights, over=slot) if given(gates) else block_size)
reference: |
  blocks = np.add.outer(np.arange(0, x.shape[-2] - block_size + 1, stride), np.arange(block_size))
  weights = np.exp(np.zeros_like(x) if gates is None else gates)[..., blocks, :]
  y = (weights * x[..., blocks, :]).sum(-2) / weights.sum(-2)
test:
  sizes: {j: [3, 32, 70]}
  ranges:
    block_size: [1, 9]
    stride: [1, 6]
