name: softshrink
doc: x moved towards zero by lambd, stopping there.
inputs:
  x: T
scalars:
  lambd: 0.5
outputs:
  y: T
require:
  - lambd >= 0
compute: |
  y = x - clamp(x, -lambd, lambd)
reference: |
  y = np.sign(x) * np.maximum(np.abs(x) - lambd, 0)
test:
  ranges:
    x: [-3, 3]
    lambd: [0, 2]
  cases:
    - args: {x: [-.inf, -2, 0.5, 0.75, .nan]}
      expect: {y: [-.inf, -1.5, 0, 0.25, .nan]}
