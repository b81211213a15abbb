name: nhwc_to_nchw
doc: Images with their channels moved before their rows.
dtypes:
  T: all
inputs:
  x: T[..., h, w, c]
outputs:
  y: T[..., c, h, w]
compute: |
  y = x
reference: |
  y = np.moveaxis(x, -1, -3)
