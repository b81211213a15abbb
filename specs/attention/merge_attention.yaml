name: merge_attention
doc: Attention over all the keys, from attention_lse's results over s parts of them.
dtypes:
  T: [f16, bf16, f32]
inputs:
  parts: T[s, ..., e]
  parts_lse: f32[s, ...]
outputs:
  y: T[..., e]
  lse: f32[...]
compute: |
  lse = logsumexp(parts_lse, over=s)
  # A huge lse has rounded the logarithm away, so the weights may not add up to 1.
  weight = exp(parts_lse - lse)
  # A part that had no key may hold anything.
  total = sum(where(parts_lse == -inf, 0, weight * parts), over=s)
  y = where(lse == -inf, 0, total / sum(weight, over=s))
reference: |
  lse = np.log(np.exp(parts_lse).sum(0))
  y = (np.exp(parts_lse - lse)[..., None] * parts).sum(0)
  lse = np.broadcast_to(lse, y.shape[:-1])
test:
  cases:
    - args: {parts: [[[1], [.nan]], [[3], [.nan]]], parts_lse: [[0, -.inf], [0, -.inf]]}
      expect: {y: [[2], [0]], lse: [0.6931472, -.inf]}
    - args: {parts: [[1], [3]], parts_lse: [1e10, 1e10]}
      expect: {y: [2], lse: 1e10}
