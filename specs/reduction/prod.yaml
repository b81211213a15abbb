name: prod
doc: The product along an axis.
dtypes:
  T: [f16, bf16, f32, f64, i32, i64, u32, u64]
inputs:
  x: T[..., n]
outputs:
  y: T[...]
compute: |
  y = prod(x, over=n)
reference: |
  y = np.multiply.reduce(x, -1, dtype=x.dtype)
test:
  prepare: |
    # Factors near 1, or odd ones, keep a long product from vanishing.
    x[...] = x | 1 if x.dtype.kind in "iu" else np.sign(x) + x / 64
  cases:
    - args: {x: [[2, -3, 4], [0, 1, .inf]]}
      expect: {y: [-24, .nan]}
