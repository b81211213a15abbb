name: ifft
doc: The inverse of fft.
dtypes:
  T: [c64, c128, f16, bf16, f32, f64]
  C: [c64, c128]
inputs:
  x: T[..., f]
constants:
  norm: backward
outputs:
  y: C[..., t]
require:
  - norm == backward or norm == ortho or norm == forward
compute: |
  z = ifft(x, over=f, into=t)
  y = z if norm == backward else z * (sqrt(size(t)) if norm == ortho else size(t))
reference: |
  y = np.fft.ifft(x, norm=norm)
build:
  norm: [ortho, forward]
test:
  sizes:
    f: [8, 1, 2, 15, 17, 34, 400]
  cases:
    - args: {x: [0, 4, 0, 0]}
      expect: {y: [1, 1j, -1, -1j]}
