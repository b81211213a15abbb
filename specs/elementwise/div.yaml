name: div
doc: The quotient x / other.
dtypes:
  T: [f16, bf16, f32, f64, c64, c128]
inputs:
  x: T
  other: T
outputs:
  y: T
compute: |
  y = x / other
reference: |
  y = np.divide(x, other)
test:
  cases:
    - args: {x: [1, -1, 0, 1, .inf], other: [4, 0, 0, .inf, .inf]}
      expect: {y: [0.25, -.inf, .nan, 0, .nan]}
