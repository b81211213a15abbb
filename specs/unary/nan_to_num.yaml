name: nan_to_num
doc: Replace NaN and infinities; posinf and neginf left as NaN mean the type's finite limits.
dtypes:
  T: [f8e4m3, f8e5m2, f16, bf16, f32, f64]
inputs:
  x: T
scalars:
  nan_value: 0.0
  posinf: .nan
  neginf: .nan
outputs:
  y: T
compute: |
  top = highest(T) if isnan(posinf) else posinf
  bottom = lowest(T) if isnan(neginf) else neginf
  y = nan_value if isnan(x) else top if x == inf else bottom if x == -inf else x
reference: |
  y = np.nan_to_num(x, nan=nan_value, posinf=posinf, neginf=neginf)
test:
  ranges:
    nan_value: [-2, 2]
    posinf: [10, 100]
    neginf: [-100, -10]
  cases:
    - args: {x: [-.inf, -1, .nan, .inf]}
      expect: {y: [-3.4028234663852886e+38, -1, 0, 3.4028234663852886e+38]}
    - args: {x: [-.inf, -1, .nan, .inf], nan_value: 5, posinf: .inf, neginf: -7}
      expect: {y: [-7, -1, 5, .inf]}
