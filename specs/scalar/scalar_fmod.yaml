name: scalar_fmod
doc: What is left of x after truncating division by alpha; it has the sign of x.
dtypes:
  T: numbers
inputs:
  x: T
scalars:
  alpha: T
outputs:
  y: T
compute: |
  y = fmod(x, alpha)
reference: |
  y = np.fmod(x, alpha)
test:
  cases:
    - args: {x: [-7, -1, 7], alpha: 3}
      expect: {y: [-1, -1, 1]}
