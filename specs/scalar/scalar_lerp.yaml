name: scalar_lerp
doc: The point that is the fraction weight, a scalar, of the way from x to end.
inputs:
  x: T
  end: T
scalars:
  weight: float
outputs:
  y: T
compute: |
  y = lerp(x, end, weight)
reference: |
  y = (1 - weight) * x + weight * end
test:
  ranges:
    weight: [-0.5, 1.5]
  cases:
    - args: {x: [1.0e+10], end: [1], weight: 1}
      expect: {y: [1]}
