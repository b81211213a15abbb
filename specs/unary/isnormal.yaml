name: isnormal
doc: True where x is finite, and neither zero nor subnormal in its own type.
dtypes:
  T: [f8e4m3, f8e5m2, f16, bf16, f32, f64]
inputs:
  x: T
outputs:
  y: bool
compute: |
  y = isnormal(x)
# No reference: it would see x as f64, and the answer depends on the type that x is stored in.
test:
  cases:
    - args: {x: [-.inf, -1, -0.0, 0, 1.0e-40, .inf, .nan]}
      expect: {y: [false, true, false, false, false, false, false]}
