name: complex
doc: Complex numbers from their parts.
dtypes:
  T: [f32, f64]
  C: [c64, c128]
inputs:
  real: T
  imag: T
outputs:
  y: C
compute: |
  y = complex(real, imag)
reference: |
  y = np.zeros(np.broadcast(real, imag).shape, np.complex128)
  y.real, y.imag = real, imag
test:
  cases:
    - args: {real: [1, 0], imag: [2, -3]}
      expect: {y: [1+2j, -3j]}
