name: quantize_rows
doc: Quantise each row by its greatest magnitude, so that x is about codes * scale.
dtypes:
  T: [f16, bf16, f32]
  Q: [f8e4m3, f8e5m2, i8]
inputs:
  x: T[..., n]
constants:
  power_of_two: false
outputs:
  codes: Q[..., n]
  scale: f32[...]
compute: |
  # The floor keeps a row of zeros from dividing 0 by 0.
  least = maximum(max(abs(x), over=n), 1e-12) / highest(Q)
  scale = exp2(ceil(log2(least))) if power_of_two else least
  codes = quantize(x, scale, dtype=Q)
reference: |
  scale = np.abs(x).max(-1, initial=1e-12) / {"f8e4m3": 448, "f8e5m2": 57344, "i8": 127}[Q]
  scale = 2 ** np.ceil(np.log2(scale)) if power_of_two else scale
  codes = np.round(x / scale[..., None]) if Q == "i8" else x / scale[..., None]
test:
  cases:
    - args: {x: [254, -3.2, 0.9], dtype: i8}
      expect: {codes: [127, -2, 0], scale: 2}
    - args: {x: [[448, 1], [-512, 1]], power_of_two: true, dtype: f8e4m3}
      expect: {codes: [[448, 1], [-256, 0.5]], scale: [1, 2]}
