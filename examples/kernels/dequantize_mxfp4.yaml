name: dequantize_mxfp4
doc: >-
  The weights of gpt-oss, unpacked. A byte holds two 4-bit floats, the first in its low half, and each
  block of 32 has a power of two as its scale.
dtypes:
  T: [bf16, f32]
inputs:
  blocks: u8[..., g, byte]
  scales: u8[..., g]
outputs:
  y: T[..., (g, byte, nibble)]
axes:
  byte: 16
  nibble: 2
compute: |
  code = where(nibble == 0, blocks & 15, blocks >> 4)
  # With its sign, exponent and mantissa moved to those of an f32, a code is 2^-126 times its value.
  bits = cast(code, u32)
  tiny = bitcast((bits & 8) << 28 | (bits & 7) << 22, f32)
  y = tiny * 2.0 ** 126 * bitcast(cast(scales, u32) << 23, f32)
reference: |
  values = np.array([0, 0.5, 1, 1.5, 2, 3, 4, 6])
  codes = np.stack([blocks % 16, blocks // 16], -1)
  y = np.concatenate([values, -values])[codes] * 2.0 ** (scales[..., None, None] - 127.0)
  y = y.reshape(*y.shape[:-3], 32 * scales.shape[-1])
test:
  ranges:
    blocks: [0, 256]
    scales: [100, 150]
