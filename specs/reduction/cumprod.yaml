name: cumprod
doc: The product of each element and all before it along an axis.
dtypes:
  T: [f16, bf16, f32, f64, i32, i64, u32, u64]
inputs:
  x: T[..., n]
outputs:
  y: T[..., n]
compute: |
  y = cumprod(x, over=n)
reference: |
  y = np.multiply.accumulate(x, -1, dtype=x.dtype)
test:
  prepare: |
    # Factors near 1, or odd ones, keep a long product from vanishing.
    step = x.astype(float) / max(64, x.shape[-1] / 64)
    x[...] = x | 1 if x.dtype.kind in "iu" else np.copysign(1, step) + step
  cases:
    - args: {x: [[2, -3, 4], [0, 1, .inf]]}
      expect: {y: [[2, -6, -24], [0, 0, .nan]]}
