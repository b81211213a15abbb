name: nchw_to_nhwc
doc: Images with their channels moved last.
dtypes:
  T: all
inputs:
  x: T[..., c, h, w]
outputs:
  y: T[..., h, w, c]
compute: |
  y = x
reference: |
  y = np.moveaxis(x, -3, -1)
