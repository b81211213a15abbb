name: scalar_rfmod
doc: What is left of alpha after truncating division by x; it has the sign of alpha.
dtypes:
  T: numbers
inputs:
  x: T
scalars:
  alpha: T
outputs:
  y: T
compute: |
  y = fmod(alpha, x)
reference: |
  y = np.fmod(alpha, x)
