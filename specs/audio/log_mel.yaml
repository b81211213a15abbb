name: log_mel
doc: Whisper's features for any window, hop and filters. Each clip's are kept within dynamic_range decades of its loudest.
dtypes:
  T: [f16, bf16, f32]
inputs:
  x: T[..., t]
  window: f32[n]
  filters: f32[f, m]
scalars:
  hop_length: 160
  least_power: 1.0e-10
  dynamic_range: 8.0
  offset: 4.0
  scale: 0.25
outputs:
  y: T[..., m, frame]
axes:
  frame: (size(t) - size(n) % 2) // hop_length
require:
  - hop_length >= 1 and size(t) > size(n) // 2
compute: |
  # Centred frames, without the last.
  sample = frame * hop_length + n - size(n) // 2
  # One reflection is enough, and spares each read the branch that outside=reflect needs for more.
  framed = x.at(t=minimum(maximum(sample, -sample), 2 * (size(t) - 1) - sample), outside=clamp)
  z = rfft(framed * window, over=n, into=f)
  power = square(real(z)) + square(imag(z))
  level = log10(maximum(dot(power, filters, over=f), least_power))
  y = (maximum(level, max(level, over=(m, frame)) - dynamic_range) + offset) * scale
reference: |
  padded = np.pad(x, [(0, 0)] * (x.ndim - 1) + [(len(window) // 2,) * 2], "reflect")
  frames = np.lib.stride_tricks.sliding_window_view(padded, len(window), -1)[..., ::hop_length, :]
  power = np.abs(np.fft.rfft(frames[..., :-1, :] * window)) ** 2
  level = np.log10(np.maximum(power @ filters, least_power)).swapaxes(-1, -2)
  loudest = level.max((-1, -2), keepdims=True, initial=-np.inf)
  y = (np.maximum(level, loudest - dynamic_range) + offset) * scale
test:
  sizes:
    t: [60, 97]
    n: [16, 17]
    f: [9]
    m: [5, 1, 12]
  ranges:
    x: [-1, 1]
    window: [0, 1]
    filters: [0, 1]
    hop_length: [1, 12]
    least_power: [1.0e-10, 0.01]
    dynamic_range: [0.1, 8]
