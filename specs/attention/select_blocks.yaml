name: select_blocks
doc: >
  The top_k blocks of keys by their highest score, best first. A block whose scores are all -inf is
  listed as -1.
inputs:
  scores: T[..., j]
scalars:
  top_k: int
  block_size: 64
outputs:
  blocks: i32[..., n]
axes:
  slot: block_size
  block: maximum((size(j) + block_size - 1) // block_size, top_k)
  n: top_k
require:
  - block_size >= 1 and top_k >= 1
compute: |
  best = max(scores.at(j=block * block_size + slot, outside=-inf), over=slot)
  highest, ids = topk(best, over=block, into=n)
  blocks = where(highest == -inf, -1, ids)
reference: |
  count = max(-(-scores.shape[-1] // block_size), top_k)
  padded = np.full((*scores.shape[:-1], count * block_size), -np.inf)
  padded[..., : scores.shape[-1]] = scores
  best = padded.reshape(*scores.shape[:-1], count, block_size).max(-1)
  ids = np.argsort(-best, -1, kind="stable")[..., :top_k]
  blocks = np.where(np.take_along_axis(best, ids, -1) == -np.inf, -1, ids)
test:
  sizes: {j: [1, 30, 200]}
  ranges:
    top_k: [1, 6]
    block_size: [1, 20]
  cases:
    - args: {scores: [1, 2, -.inf, -.inf, 5], top_k: 3, block_size: 2}
      expect: {blocks: [2, 0, -1]}
