name: real
doc: The real part of each element.
dtypes:
  C: [c64, c128]
  T: [f32, f64]
inputs:
  x: C
outputs:
  y: T
compute: |
  y = real(x)
reference: |
  y = np.real(x)
test:
  cases:
    - args: {x: [1+2j, -3j]}
      expect: {y: [1, 0]}
