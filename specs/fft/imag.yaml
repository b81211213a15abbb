name: imag
doc: The imaginary part of each element.
dtypes:
  C: [c64, c128]
  T: [f32, f64]
inputs:
  x: C
outputs:
  y: T
compute: |
  y = imag(x)
reference: |
  y = np.imag(x)
test:
  cases:
    - args: {x: [1+2j, -3j]}
      expect: {y: [2, -3]}
