name: var_mean
doc: var and mean together.
inputs:
  x: T[..., n]
scalars:
  correction: 1.0
outputs:
  variance: T[...]
  average: T[...]
compute: |
  variance = var(x, over=n) * size(n) / maximum(size(n) - correction, 0)
  average = mean(x, over=n)
reference: |
  average = x.sum(-1) / x.shape[-1]
  variance = np.square(x - average[..., None]).sum(-1) / max(x.shape[-1] - correction, 0)
