name: unpack_int4
doc: Undo pack_int4, giving -8 to 7 if dtype is i8, and 0 to 15 if it is u8.
dtypes:
  Q: [i8, u8]
inputs:
  x: u8[..., n]
constants:
  high_first: false
outputs:
  y: Q[..., (n, pair)]
axes:
  pair: 2
compute: |
  # Shifting down from the top half extends the sign, if Q has one.
  top = x if (pair == 0) == high_first else x << 4
  y = cast(top, Q) >> 4
reference: |
  high, low = np.divmod(x.astype(int), 16)
  y = np.stack([high, low] if high_first else [low, high], -1).reshape(*x.shape[:-1], 2 * x.shape[-1])
  y = np.where(y > 7, y - 16, y) if Q == "i8" else y
test:
  ranges:
    x: [0, 256]
  cases:
    - args: {x: [248, 33], dtype: i8}
      expect: {y: [-8, -1, 1, 2]}
