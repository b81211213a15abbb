name: mean
doc: The mean along an axis.
inputs:
  x: T[..., n]
outputs:
  y: T[...]
compute: |
  y = mean(x, over=n)
reference: |
  y = x.sum(-1) / x.shape[-1]
