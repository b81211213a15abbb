name: rfft
doc: The Fourier transform of a real signal, up to half its sampling rate.
dtypes:
  T: floats
  C: [c64, c128]
inputs:
  x: T[..., t]
scalars:
  n: 0
constants:
  norm: backward
outputs:
  y: C[..., f]
axes:
  s: n if n != 0 else size(t)
require:
  - n >= 1 or n == 0 and size(t) >= 1
  - norm == backward or norm == ortho or norm == forward
compute: |
  z = rfft(x.at(t=s, outside=0), over=s, into=f)
  y = z if norm == backward else z * (rsqrt(size(s)) if norm == ortho else 1 / size(s))
reference: |
  y = np.fft.rfft(x, n or None, norm=norm)
build:
  norm: [ortho, forward]
test:
  sizes:
    t: [8, 1, 2, 15, 17, 34, 400]
  ranges:
    n: [0, 2 * size(t)]
  cases:
    - args: {x: [0, 1, 0, 0]}
      expect: {y: [1, -1j, -1]}
