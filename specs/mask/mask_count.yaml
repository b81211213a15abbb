name: mask_count
doc: How many flags of each row are true.
inputs:
  mask: bool[..., n]
outputs:
  y: i64[...]
compute: |
  y = sum(mask, over=n)
reference: |
  y = np.count_nonzero(mask, -1)
