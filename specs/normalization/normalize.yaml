name: normalize
doc: Divide each row by its L2 norm, or by eps if that is greater.
inputs:
  x: T[..., n]
scalars:
  eps: 1.0e-12
outputs:
  y: T[..., n]
compute: |
  y = x / maximum(sqrt(sum(x * x, over=n)), eps)
reference: |
  y = x / np.linalg.norm(x, axis=-1, keepdims=True).clip(min=eps)
test:
  ranges:
    eps: [1.0e-12, 2]
  cases:
    - args: {x: [[3, -4], [0, 0]]}
      expect: {y: [[0.6, -0.8], [0, 0]]}
