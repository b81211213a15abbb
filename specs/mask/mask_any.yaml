name: mask_any
doc: Whether any flag of each row is true.
inputs:
  mask: bool[..., n]
outputs:
  y: bool[...]
compute: |
  y = any(mask, over=n)
reference: |
  y = np.any(mask, -1)
test:
  prepare: |
    mask &= rng.random(mask.shape) * mask.shape[-1] < 1.5
  cases:
    - args: {mask: [[false, false], [false, true]]}
      expect: {y: [false, true]}
