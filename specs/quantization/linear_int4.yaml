name: linear_int4
doc: >-
  A linear layer whose weight is (code - zero_point) * scale, rounded to x's type, for each group of
  a row's codes. They are packed as by pack_int4: 0 to 15 with a zero_point, and -8 to 7 without.
dtypes:
  T: [f16, bf16, f32]
inputs:
  x: T[..., (g, c, pair)]
  codes: u8[n, (g, c)]
  scale: T[n, g]
  zero_point: u8[n, g]?
constants:
  high_first: false
outputs:
  y: T[..., n]
axes:
  pair: 2
compute: |
  byte = cast(codes, u32)
  nibble = byte & 15 if pair == high_first else byte >> 4
  code = nibble if given(zero_point) else nibble ^ 8
  zero = zero_point if given(zero_point) else 8
  # In the last bits of 2**23, a code becomes a float far sooner than by conversion.
  level = bitcast(code | 0x4B000000, f32) - (cast(zero, f32) + 2 ** 23)
  y = dot(x, cast(level * scale, T), over=(g, c, pair))
reference: |
  from ml_dtypes import bfloat16
  group = np.arange(x.shape[-1]) * scale.shape[1] // max(x.shape[-1], 1)
  high, low = np.divmod(codes.astype(int), 16)
  whole = np.stack([high, low] if high_first else [low, high], -1).reshape(len(codes), len(group))
  zero = 16 * (whole > 7) if zero_point is None else zero_point[:, group]
  weight = (whole - zero) * scale[:, group]
  rounded = weight.astype({"f16": np.float16, "bf16": bfloat16, "f32": np.float32}[T])
  y = x @ rounded.astype(float).T
test:
  sizes:
    g: [1, 3]
  ranges:
    codes: [0, 256]
    zero_point: [0, 16]
  cases:
    - args: {x: [1, 10], codes: [[242]], scale: [[0.5]]}
      expect: {y: [-4]}
    - args: {x: [1, 10], codes: [[242]], scale: [[0.5]], zero_point: [[8]], high_first: true}
      expect: {y: [-26.5]}
