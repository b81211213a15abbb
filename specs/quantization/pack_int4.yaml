name: pack_int4
doc: Put the low four bits of each two values in a byte, the first in the low half unless high_first.
dtypes:
  Q: [i8, u8]
inputs:
  x: Q[..., (n, pair)]
constants:
  high_first: false
outputs:
  y: u8[..., n]
axes:
  pair: 2
compute: |
  nibble = cast(x, u8) & 15
  first, second = nibble.at(pair=0), nibble.at(pair=1)
  y = first << 4 | second if high_first else second << 4 | first
reference: |
  pairs = x.astype(int).reshape(*x.shape[:-1], x.shape[-1] // 2, 2) % 16
  y = pairs @ ([16, 1] if high_first else [1, 16])
test:
  cases:
    - args: {x: [1, 2, 7, 0]}
      expect: {y: [33, 7]}
    - args: {x: [1, 2, 7, 0], high_first: true}
      expect: {y: [18, 112]}
