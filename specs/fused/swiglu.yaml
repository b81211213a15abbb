name: swiglu
doc: SiLU of the first half of each row, times the second half.
inputs:
  x: T[..., (half, n)]
outputs:
  y: T[..., n]
axes:
  half: 2
compute: |
  y = silu(x.at(half=0)) * x.at(half=1)
reference: |
  gate, up = np.split(x, 2, -1)
  y = gate / (1 + np.exp(-gate)) * up
test:
  cases:
    - args: {x: [-1000, 1000, 3, 2]}
      expect: {y: [0, 2000]}
