name: upsample_nearest2d
doc: Resize images, up or down, to the pixel in which each new one starts.
dtypes:
  T: all
inputs:
  x: T[..., h, w]
scalars:
  output_h: int
  output_w: int
outputs:
  y: T[..., i, j]
axes:
  i: output_h
  j: output_w
compute: |
  rows = upsample_nearest1d(x, output_w, n=w, m=j)
  y = upsample_nearest1d(rows, output_h, n=h, m=i)
reference: |
  height, width = x.shape[-2:]
  rows = np.repeat(x, output_w, -1)[..., ::width]
  y = np.repeat(rows, output_h, -2)[..., ::height, :]
test:
  sizes:
    h: [1, 3, 8]
    w: [5, 1, 16]
  ranges:
    output_h: [1, 20]
    output_w: [1, 40]
