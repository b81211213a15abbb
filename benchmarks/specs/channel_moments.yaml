name: channel_moments
doc: Each channel's unbiased variance and mean.
inputs:
  x: T[b, c, h, w]
outputs:
  variance: T[c]
  average: T[c]
compute: |
  count = size(b) * size(h) * size(w)
  variance = var(x, over=(b, h, w)) * count / (count - 1)
  average = mean(x, over=(b, h, w))
reference: |
  variance, average = x.var((0, 2, 3), ddof=1), x.mean((0, 2, 3))
