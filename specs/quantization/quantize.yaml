name: quantize
doc: x / scale + zero_point, rounded and saturated to the type given as dtype. All three broadcast.
dtypes:
  T: [f16, bf16, f32]
  Q: [f8e4m3, f8e5m2, i8, u8]
inputs:
  x: T
  scale: f32
  zero_point: i32?
outputs:
  codes: Q
compute: |
  # Only a float's range is symmetric. Storing to an integer truncates, so it is rounded first.
  is_integer = lowest(Q) != -highest(Q)
  steps = rint(x / scale) if is_integer else x / scale
  codes = steps + zero_point if given(zero_point) else steps
reference: |
  codes = np.round(x / scale) if Q in ("i8", "u8") else x / scale
  codes = codes if zero_point is None else codes + zero_point
test:
  ranges:
    scale: [0.01, 0.1]
  cases:
    - args: {x: [0.25, 0.75, -0.9, 100], scale: 0.5, zero_point: 1, dtype: u8}
      expect: {codes: [1, 3, 0, 201]}
    - args: {x: [1000, 448, 464, 465, -1000], scale: 1, dtype: f8e4m3}
      expect: {codes: [448, 448, 448, 448, -448]}
