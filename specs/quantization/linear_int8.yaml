name: linear_int8
doc: >-
  A linear layer whose weight is codes * scale, rounded to x's type, with a scale for each group of
  a row's codes.
dtypes:
  T: [f16, bf16, f32]
  Q: [i8, f8e4m3]
inputs:
  x: T[..., (g, c)]
  codes: Q[n, (g, c)]
  scale: T[n, g]
  bias: T[n]?
outputs:
  y: T[..., n]
compute: |
  total = dot(x, cast(codes * scale, T), over=(g, c))
  y = total + bias if given(bias) else total
reference: |
  from ml_dtypes import bfloat16
  group = np.arange(x.shape[-1]) * scale.shape[1] // max(x.shape[-1], 1)
  weight = codes * scale[:, group]
  rounded = weight.astype({"f16": np.float16, "bf16": bfloat16, "f32": np.float32}[T])
  y = x @ rounded.astype(float).T + (0 if bias is None else bias)
test:
  sizes:
    g: [1, 3]
  cases:
    - args: {x: [1, 1, 1, 2], codes: [[1, 2, 3, -4]], scale: [[0.5, 2]]}
      expect: {y: [-8.5]}
