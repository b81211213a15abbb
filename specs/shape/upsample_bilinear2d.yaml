name: upsample_bilinear2d
doc: Resize images, up or down, by linear interpolation along both axes.
inputs:
  x: T[..., h, w]
scalars:
  output_h: int
  output_w: int
  align_corners: false
outputs:
  y: T[..., i, j]
axes:
  i: output_h
  j: output_w
compute: |
  rows = upsample_linear1d(x, output_w, align_corners, n=w, m=j)
  y = upsample_linear1d(rows, output_h, align_corners, n=h, m=i)
reference: |
  def weights(old, new):
      centres = (np.arange(new) + 0.5) * old / new - 0.5
      source = np.linspace(0, old - 1, new) if align_corners else centres
      return np.array([np.interp(source, np.arange(old), row) for row in np.eye(old)])
  y = weights(x.shape[-2], output_h).T @ x @ weights(x.shape[-1], output_w)
test:
  sizes:
    h: [1, 3, 8]
    w: [5, 1, 16]
  ranges:
    output_h: [1, 20]
    output_w: [1, 40]
