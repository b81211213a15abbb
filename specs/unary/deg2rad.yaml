name: deg2rad
doc: Convert degrees to radians.
inputs:
  x: T
outputs:
  y: T
compute: |
  y = x * (pi / 180)
reference: |
  y = np.deg2rad(x)
test:
  ranges:
    x: [-720, 720]
