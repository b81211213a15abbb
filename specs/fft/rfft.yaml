name: rfft
doc: The Fourier transform of a real signal, up to half its sampling rate.
dtypes:
  T: floats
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
  z = rfft(x, over=t, into=f)
  y = z if norm == backward else z * (rsqrt(size(t)) if norm == ortho else 1 / size(t))
reference: |
  y = np.fft.rfft(x, norm=norm)
build:
  norm: [ortho, forward]
test:
  sizes:
    t: [8, 1, 2, 15, 17, 34, 400]
  cases:
    - args: {x: [0, 1, 0, 0]}
      expect: {y: [1, -1j, -1]}
