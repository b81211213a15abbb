name: lerp
doc: The point that is the fraction weight of the way from x to end.
inputs:
  x: T
  end: T
  weight: T
outputs:
  y: T
compute: |
  # Measuring from the nearer end makes weights of 0 and 1 exact.
  span = end - x
  y = x + weight * span if abs(weight) < 0.5 else end - (1 - weight) * span
reference: |
  y = (1 - weight) * x + weight * end
test:
  ranges:
    weight: [-0.5, 1.5]
  cases:
    - args: {x: [1, 1.0e+10, 2], end: [1.0e+10, 1, 4], weight: [0, 1, 0.25]}
      expect: {y: [1, 1, 2.5]}
