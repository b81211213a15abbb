name: quantize_groups
doc: quantize_rows, with one scale for each group_size values.
dtypes:
  T: [f16, bf16, f32]
  Q: [f8e4m3, f8e5m2, i8]
inputs:
  x: T[..., (g, c)]
constants:
  group_size: 128
  power_of_two: false
outputs:
  codes: Q[..., (g, c)]
  scale: f32[..., g]
axes:
  c: group_size
require:
  - group_size >= 1
compute: |
  codes, scale = quantize_rows(x, power_of_two, over=c, dtype=Q)
reference: |
  groups = x.reshape(*x.shape[:-1], x.shape[-1] // group_size, group_size)
  scale = np.abs(groups).max(-1, initial=1e-12) / {"f8e4m3": 448, "f8e5m2": 57344, "i8": 127}[Q]
  scale = 2 ** np.ceil(np.log2(scale)) if power_of_two else scale
  codes = x / np.repeat(scale, group_size, -1)
  codes = np.round(codes) if Q == "i8" else codes
test:
  sizes:
    g: [1, 2, 5]
  prepare: |
    x[..., group_size : 2 * group_size] = 0
