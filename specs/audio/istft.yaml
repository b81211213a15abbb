name: istft
doc: The inverse of stft, by overlapping and adding. A sample that no window covers is 0.
dtypes:
  C: [c64, c128]
  T: floats
inputs:
  x: C[..., f, frame]
  window: T[w]?
scalars:
  n_fft: int
  hop_length: 0
  win_length: 0
  length: 0
constants:
  center: true
  normalized: false
outputs:
  y: T[..., t]
axes:
  n: n_fft
  overlap: (n_fft - 1) // (hop_length if hop_length else n_fft // 4) + 1
  t: length if length else n_fft - 2 * (n_fft // 2) * center + (size(frame) - 1) * (hop_length if hop_length else n_fft // 4)
require:
  - hop_length >= 1 or hop_length == 0 and n_fft >= 4
  - not given(window) or size(w) <= n_fft
  - 0 <= win_length <= n_fft
  - not given(window) or win_length == 0 or win_length == size(w)
  - size(f) == n_fft // 2 + 1 and size(frame) >= 1
compute: |
  hop = hop_length if hop_length else n_fft // 4
  width = size(w) if given(window) else win_length if win_length else n_fft
  tap = n - (n_fft - width) // 2
  taper = window.at(w=tap, outside=0) if given(window) else 0 <= tap < width
  frames = irfft(x, over=f, into=n) * taper * (sqrt(n_fft) if normalized else 1.0)
  sample = t + (n_fft // 2 if center else 0)
  owner, offset = sample // hop - overlap, sample % hop + overlap * hop
  total = sum(frames.at(frame=owner, n=offset, outside=0), over=overlap)
  weights = where(0 <= owner < size(frame), square(taper * 1.0).at(n=offset, outside=0), 0)
  envelope = sum(weights, over=overlap)
  y = where(envelope == 0, 0, total / envelope)
reference: |
  hop, count = hop_length or n_fft // 4, x.shape[-1]
  taper = np.ones(win_length or n_fft) if window is None else window
  spare = n_fft - len(taper)
  taper = np.pad(taper, (spare // 2, spare - spare // 2))
  start, span = n_fft // 2 * center, n_fft + hop * (count - 1)
  end = start + length if length else span - start
  total, envelope = np.zeros((*x.shape[:-2], max(span, end))), np.zeros(max(span, end))
  for index in range(count):
      piece = np.fft.irfft(x[..., index], n_fft, norm="ortho" if normalized else None)
      total[..., index * hop:][..., :n_fft] += piece * taper
      envelope[index * hop:][:n_fft] += taper ** 2
  y = np.where(envelope == 0, 0, total / np.where(envelope == 0, 1, envelope))[..., start:end]
test:
  sizes:
    f: [9, 11]
    frame: [4, 1, 9]
    w: [16, 5]
  ranges:
    window: [0.25, 1]
    n_fft: [2 * size(f) - 2, 2 * size(f)]
    hop_length: [0, 9]
    win_length: [0, 1]
    length: [0, 40]
