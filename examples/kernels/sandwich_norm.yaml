name: sandwich_norm
doc: >-
  The joint between two blocks of Gemma 3. A block's result is normalised and added to the residual
  stream, and the sum is normalised for the next block.
dtypes:
  T: [f16, bf16, f32]
inputs:
  x: T[..., n]
  residual: T[..., n]
  post_weight: T[n]
  pre_weight: T[n]
scalars:
  eps: 1.0e-6
outputs:
  total: T[..., n]
  y: T[..., n]
compute: |
  total = residual + rms_norm(x, post_weight, eps=eps, weight_offset=1)
  y = rms_norm(total, pre_weight, eps=eps, weight_offset=1)
reference: |
  def normalised(v, weight):
      return (1 + weight) * v / np.sqrt(np.square(v).mean(-1, keepdims=True) + eps)
  total = residual + normalised(x, post_weight)
  y = normalised(total, pre_weight)
test:
  ranges:
    eps: [1.0e-6, 0.01]
