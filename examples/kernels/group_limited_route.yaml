name: group_limited_route
doc: >-
  DeepSeek-V3's router. A group of experts scores the sum of its best two, and a token chooses its
  experts among the best groups. bias changes the choice, but not the weights.
inputs:
  logits: f32[t, (g, e)]
  bias: f32[(g, e)]
scalars:
  scale: 2.5
constants:
  groups: 8
  top_groups: 4
  top_k: 8
outputs:
  weights: f32[t, k]
  experts: i32[t, k]
axes:
  g: groups
  two: 2
  kept: top_groups
  k: top_k
compute: |
  score = sigmoid(logits)
  choice = score + bias
  best, _ = topk(choice, over=e, into=two)
  _, best_groups = topk(sum(best, over=two), over=g, into=kept)
  is_open = any(best_groups == g, over=kept)
  _, experts = topk(where(is_open, choice, -inf), over=(g, e), into=k)
  chosen = score.at(g=experts // size(e), e=experts % size(e))
  weights = scale * chosen / sum(chosen, over=k)
reference: |
  score = 1 / (1 + np.exp(-logits))
  choice = (score + bias).reshape(len(logits), groups, -1)
  order = np.argsort(-np.sort(choice, -1)[..., -2:].sum(-1), -1, kind="stable")
  np.put_along_axis(choice, order[:, top_groups:, None], -np.inf, 1)
  experts = np.argsort(-choice.reshape(logits.shape), -1, kind="stable")[:, :top_k]
  weights = np.take_along_axis(score, experts, -1)
  weights = scale * weights / weights.sum(-1, keepdims=True)
test:
  sizes: {e: [4, 32]}
  ranges:
    bias: [-0.1, 0.1]
