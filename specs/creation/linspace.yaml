name: linspace
doc: Evenly spaced values, steps in all, from start to end inclusive.
scalars:
  start: float
  end: float
  steps: int
outputs:
  y: T[n]
axes:
  n: steps
require:
  - steps >= 0
compute: |
  # Measuring from the nearer end makes both ends exact.
  gap = (end - start) / maximum(steps - 1, 1)
  y = start + n * gap if 2 * n < steps else end - (steps - 1 - n) * gap
reference: |
  y = np.linspace(start, end, steps)
test:
  ranges:
    start: [-10, 10]
    end: [-10, 10]
    steps: [0, 300]
  cases:
    - args: {start: 1, end: 0, steps: 5}
      expect: {y: [1, 0.75, 0.5, 0.25, 0]}
    - args: {start: 3, end: 7, steps: 1}
      expect: {y: [3]}
