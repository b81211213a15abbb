name: mask_all
doc: Whether every flag of each row is true.
inputs:
  mask: bool[..., n]
outputs:
  y: bool[...]
compute: |
  y = all(mask, over=n)
reference: |
  y = np.all(mask, -1)
test:
  prepare: |
    mask |= rng.random(mask.shape) * mask.shape[-1] >= 1.5
  cases:
    - args: {mask: [[true, true], [true, false]]}
      expect: {y: [true, false]}
