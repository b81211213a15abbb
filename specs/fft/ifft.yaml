name: ifft
doc: The inverse of fft.
dtypes:
  T: [c64, c128, f16, bf16, f32, f64]
  C: [c64, c128]
inputs:
  x: T[..., f]
scalars:
  n: 0
constants:
  norm: backward
outputs:
  y: C[..., t]
axes:
  s: n if n != 0 else size(f)
require:
  - n >= 1 or n == 0 and size(f) >= 1
  - norm == backward or norm == ortho or norm == forward
compute: |
  z = ifft(x.at(f=s, outside=0), over=s, into=t)
  y = z if norm == backward else z * (sqrt(size(s)) if norm == ortho else size(s))
reference: |
  y = np.fft.ifft(x, n or None, norm=norm)
build:
  norm: [ortho, forward]
test:
  sizes:
    f: [8, 1, 2, 15, 17, 34, 400]
  ranges:
    n: [0, 2 * size(f)]
  cases:
    - args: {x: [0, 4, 0, 0]}
      expect: {y: [1, 1j, -1, -1j]}
