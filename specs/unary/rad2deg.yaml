name: rad2deg
doc: Convert radians to degrees.
inputs:
  x: T
outputs:
  y: T
compute: |
  y = x * (180 / pi)
reference: |
  y = np.rad2deg(x)
test:
  ranges:
    x: [-10, 10]
