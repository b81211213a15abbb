name: irfft
doc: The inverse of rfft, for a signal of n samples; by default the even number that fits.
dtypes:
  C: [c64, c128]
  T: floats
inputs:
  x: C[..., f]
scalars:
  n: 0
constants:
  norm: backward
outputs:
  y: T[..., t]
axes:
  t: n if n != 0 else 2 * (size(f) - 1)
require:
  - norm == backward or norm == ortho or norm == forward
compute: |
  z = irfft(x, over=f, into=t)
  y = z if norm == backward else z * (sqrt(size(t)) if norm == ortho else size(t))
reference: |
  y = np.fft.irfft(x, n or None, norm=norm)
build:
  norm: [ortho, forward]
test:
  sizes:
    f: [5, 2, 8, 18, 201]
  ranges:
    n: [0, 2 * size(f) + 4]
  cases:
    - args: {x: [3+100j, 0, 0, 0], n: 6}
      expect: {y: [0.5, 0.5, 0.5, 0.5, 0.5, 0.5]}
