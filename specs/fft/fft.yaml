name: fft
doc: The discrete Fourier transform along an axis, of any length.
dtypes:
  T: [c64, c128, f16, bf16, f32, f64]
  C: [c64, c128]
inputs:
  x: T[..., t]
constants:
  norm: backward
outputs:
  y: C[..., f]
require:
  - norm == backward or norm == ortho or norm == forward
compute: |
  z = fft(x, over=t, into=f)
  y = z if norm == backward else z * (rsqrt(size(t)) if norm == ortho else 1 / size(t))
reference: |
  y = np.fft.fft(x, norm=norm)
build:
  norm: [ortho, forward]
test:
  sizes:
    t: [8, 1, 2, 15, 17, 34, 400]
  cases:
    - args: {x: [0, 1, 0, 0]}
      expect: {y: [1, -1j, -1, 1j]}
