name: rms_norm_linear
doc: >-
  A linear layer on rows divided by their root mean square. On all residual streams side by side, it
  gives the logits for hyper_connection_gates and sinkhorn.
dtypes:
  T: [f16, bf16, f32]
inputs:
  x: T[..., k]
  weight: T[n, k]
scalars:
  eps: 1.0e-6
outputs:
  y: T[..., n]
compute: |
  y = dot(x, weight, over=k) * rsqrt(mean(x * x, over=k) + eps)
reference: |
  y = x @ weight.T / np.sqrt((x ** 2).sum(-1, keepdims=True) / x.shape[-1] + eps)
test:
  ranges:
    eps: [0.001, 0.01]
  cases:
    - args: {x: [3, -3], weight: [[1, 0], [2, 4]], eps: 0}
      expect: {y: [1, -2]}
