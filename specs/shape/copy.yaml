name: copy
doc: Copy src into dst, whatever the layout of each; src broadcasts.
dtypes:
  T: all
inputs:
  src: T
updates:
  dst: T
compute: |
  dst = src
reference: |
  np.copyto(dst, src)
