name: block_scaled_linear
doc: >-
  A linear layer on codes, with x as quantize_groups gives it and weight as quantize_blocks does,
  into the type dtype.
dtypes:
  Q: [f8e4m3, f8e5m2]
  T: [bf16, f16, f32]
inputs:
  x: Q[..., (g, c)]
  weight: Q[(i, r), (g, c)]
  x_scale: f32[..., g]
  weight_scale: f32[i, g]
outputs:
  y: T[..., (i, r)]
compute: |
  y = sum(dot(x, weight, over=c) * (x_scale * weight_scale), over=g)
reference: |
  (rows, depth), (down, groups) = weight.shape, weight_scale.shape
  group, block = np.arange(depth) * groups // max(depth, 1), np.arange(rows) * down // max(rows, 1)
  y = (x * x_scale[..., group]) @ (weight * weight_scale[block][:, group]).T
test:
  sizes:
    g: [1, 3]
    i: [1, 2]
