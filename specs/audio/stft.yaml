name: stft
doc: The spectrum of each frame of n_fft samples. A shorter window is centred in its frame.
dtypes:
  T: floats
  C: [c64, c128]
inputs:
  x: T[..., t]
  window: T[w]?
scalars:
  n_fft: int
  hop_length: 0
  win_length: 0
constants:
  center: true
  pad_mode: reflect
  normalized: false
outputs:
  y: C[..., f, frame]
axes:
  n: n_fft
  frame: (size(t) + 2 * (n_fft // 2) * center - n_fft) // (hop_length if hop_length else n_fft // 4) + 1
require:
  - hop_length >= 1 or hop_length == 0 and n_fft >= 4
  - not given(window) or size(w) <= n_fft
  - 0 <= win_length <= n_fft
  - not given(window) or win_length == 0 or win_length == size(w)
  - size(t) >= (1 if center else n_fft)
  - pad_mode != reflect or size(t) > n_fft // 2
  - pad_mode == reflect or pad_mode == constant or pad_mode == replicate or pad_mode == circular
compute: |
  hop = hop_length if hop_length else n_fft // 4
  sample = frame * hop + n - (n_fft // 2 if center else 0)
  # One reflection is enough, and spares each read the branch that outside=reflect needs for more.
  mirrored = minimum(maximum(sample, -sample), 2 * (size(t) - 1) - sample)
  framed = x.at(t=mirrored if pad_mode == reflect else sample,
                outside=0 if pad_mode == constant else wrap if pad_mode == circular else clamp)
  width = size(w) if given(window) else win_length if win_length else n_fft
  tap = n - (n_fft - width) // 2
  taper = window.at(w=tap, outside=0) if given(window) else 0 <= tap < width
  y = rfft(framed * taper, over=n, into=f) * (rsqrt(n_fft) if normalized else 1.0)
reference: |
  mode = {"replicate": "edge", "circular": "wrap"}.get(pad_mode, pad_mode)
  padded = np.pad(x, [(0, 0)] * (x.ndim - 1) + [(n_fft // 2 * center,) * 2], mode)
  frames = np.lib.stride_tricks.sliding_window_view(padded, n_fft, -1)
  frames = frames[..., ::hop_length or n_fft // 4, :]
  taper = np.ones(win_length or n_fft) if window is None else window
  spare = n_fft - len(taper)
  frames = frames * np.pad(taper, (spare // 2, spare - spare // 2))
  y = np.fft.rfft(frames, norm="ortho" if normalized else None).swapaxes(-1, -2)
test:
  sizes:
    t: [40, 21, 97]
    w: [8, 5, 16]
  ranges:
    n_fft: [16, 21]
    hop_length: [0, 9]
    win_length: [0, 1]
