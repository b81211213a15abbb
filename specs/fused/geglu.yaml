name: geglu
doc: GELU, in its tanh form, of the first half of each row, times the second half.
inputs:
  x: T[..., (half, n)]
outputs:
  y: T[..., n]
axes:
  half: 2
compute: |
  y = gelu(x.at(half=0)) * x.at(half=1)
reference: |
  gate, up = np.split(x, 2, -1)
  y = gate / (1 + np.exp(-np.sqrt(8 / np.pi) * (gate + 0.044715 * gate ** 3))) * up
