name: moe_route
doc: Each token's top_k experts and their weights. bias changes the choice, but not the weights.
dtypes:
  T: [f16, bf16, f32]
inputs:
  logits: T[..., e]
  bias: f32[e]?
scalars:
  top_k: int
  scale: 1.0
constants:
  scoring: softmax
  renormalize: true
outputs:
  weights: f32[..., k]
  experts: i32[..., k]
axes:
  k: top_k
require:
  - top_k >= 1 and top_k <= size(e)
  - scoring == "softmax" or scoring == "sigmoid"
compute: |
  is_softmax = scoring == "softmax"
  score = softmax(logits, over=e) if is_softmax else sigmoid(logits)
  # Scores are in the order of their logits, so with no bias only the chosen ones are needed.
  ranked, experts = topk(score + bias if given(bias) else logits, over=e, into=k)
  chosen = logits.at(e=experts) if given(bias) else ranked
  weight = exp(chosen - max(chosen, over=k)) if is_softmax else sigmoid(chosen)
  weights = scale * (weight / sum(weight, over=k) if renormalize else score.at(e=experts))
reference: |
  totals = np.logaddexp.reduce(logits, -1, keepdims=True), np.logaddexp(logits, 0)
  score = np.exp(logits - totals[scoring == "sigmoid"])
  experts = np.argsort(-logits if bias is None else -score - bias, -1, kind="stable")[..., :top_k]
  weights = np.take_along_axis(score, experts, -1)
  weights = scale * weights / (weights.sum(-1, keepdims=True) if renormalize else 1)
build:
  scoring: [softmax, sigmoid]
test:
  ranges:
    top_k: [1, "minimum(size(e), 8) + 1"]
    bias: [-0.1, 0.1]
  cases:
    - args: {logits: [[0, 3, -1, 3]], top_k: 2}
      expect: {weights: [[0.5, 0.5]], experts: [[1, 3]]}
