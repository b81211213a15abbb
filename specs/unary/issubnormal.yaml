name: issubnormal
doc: True where x is not zero but is smaller than every normal number of its type.
dtypes:
  T: [f8e4m3, f8e5m2, f16, bf16, f32, f64]
inputs:
  x: T
outputs:
  y: bool
compute: |
  y = isfinite(x) and x != 0 and not isnormal(x)
# No reference: it would see x as f64, and the answer depends on the type that x is stored in.
test:
  cases:
    - args: {x: [-.inf, -1, -0.0, 0, 1.0e-40, .inf, .nan]}
      expect: {y: [false, false, false, false, true, false, false]}
