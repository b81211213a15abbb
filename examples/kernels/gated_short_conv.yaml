name: gated_short_conv
doc: LFM2's mixer. A short causal convolution along the tokens, with one gate before it and one after.
dtypes:
  T: [f16, bf16, f32]
inputs:
  projected: T[b, t, (part, c)]
  weight: T[c, r]
constants:
  width: 3
outputs:
  y: T[b, t, c]
axes:
  part: 3
  r: width
compute: |
  gated = projected.at(part=0) * projected.at(part=2)
  recent = gated.at(t=t + r - (width - 1), outside=0)
  y = projected.at(part=1) * sum(recent * weight, over=r)
reference: |
  before, after, x = np.split(projected, 3, -1)
  padded = np.pad(before * x, [(0, 0), (width - 1, 0), (0, 0)])
  y = after * sum(padded[:, tap:tap + x.shape[1]] * weight[:, tap] for tap in range(width))
