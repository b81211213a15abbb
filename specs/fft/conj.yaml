name: conj
doc: The complex conjugate of each element.
dtypes:
  C: [c64, c128]
inputs:
  x: C
outputs:
  y: C
compute: |
  y = conj(x)
reference: |
  y = np.conj(x)
test:
  cases:
    - args: {x: [1+2j, -3j]}
      expect: {y: [1-2j, 3j]}
