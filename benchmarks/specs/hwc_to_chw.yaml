name: hwc_to_chw
doc: Decoded images, normalised and with their channels first.
inputs:
  x: u8[b, h, w, c]
outputs:
  y: f16[b, c, h, w]
compute: |
  y = (cast(x, f32) - 127) / 58
reference: |
  y = (np.moveaxis(x, -1, 1) - 127.0) / 58
