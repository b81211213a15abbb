name: spectrogram
doc: The power in each bin of an stft.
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
  y: T[..., f, frame]
compute: |
  z = stft(x, window, n_fft, hop_length, win_length, center, pad_mode, normalized)
  y = square(real(z)) + square(imag(z))
reference: |
  mode = {"replicate": "edge", "circular": "wrap"}.get(pad_mode, pad_mode)
  padded = np.pad(x, [(0, 0)] * (x.ndim - 1) + [(n_fft // 2 * center,) * 2], mode)
  starts = np.arange(0, padded.shape[-1] - n_fft + 1, hop_length or n_fft // 4)
  taper = np.ones(win_length or n_fft) if window is None else window
  offsets = np.arange(len(taper)) + (n_fft - len(taper)) // 2
  waves = np.exp(-2j * np.pi * np.outer(np.arange(n_fft // 2 + 1), offsets) / n_fft) * taper
  y = np.abs(waves @ padded[..., offsets[:, None] + starts]) ** 2 / (n_fft if normalized else 1)
test:
  sizes:
    t: [40, 21, 97]
    w: [8, 5, 16]
  ranges:
    x: [-4, 4]
    window: [0, 1]
    n_fft: [16, 21]
    hop_length: [0, 9]
    win_length: [0, 1]
