name: mel_filters
doc: Triangular filters, evenly spaced in mels, over the bins of an stft. Slaney's norm gives each unit area.
dtypes:
  T: [f32, f64]
scalars:
  n_freqs: int
  f_min: float
  f_max: float
  n_mels: int
  sample_rate: int
constants:
  norm: none
  mel_scale: htk
outputs:
  y: T[f, m]
axes:
  f: n_freqs
  m: n_mels
require:
  - n_freqs >= 2 and sample_rate >= 2 and 0 <= f_min < f_max
  - norm == none or norm == slaney
  - mel_scale == htk or mel_scale == slaney
compute: |
  # A narrow filter is a small difference of large frequencies, so these are f64.
  first, last = hertz_to_mel(f_min, mel_scale), hertz_to_mel(f_max, mel_scale)
  spacing = (last - first) / (n_mels + 1)
  low = mel_to_hertz(first + cast(m, f64) * spacing, mel_scale)
  peak = mel_to_hertz(first + cast(m + 1, f64) * spacing, mel_scale)
  high = mel_to_hertz(first + cast(m + 2, f64) * spacing, mel_scale)
  hertz = cast(f, f64) * (sample_rate // 2 / (n_freqs - 1))
  triangle = maximum(minimum((hertz - low) / (peak - low), (high - hertz) / (high - peak)), 0)
  y = triangle * 2 / (high - low) if norm == slaney else triangle
reference: |
  if mel_scale == "htk":
      edges = np.geomspace(700 + f_min, 700 + f_max, n_mels + 2) - 700
  else:
      ends = [3 * hz / 200 if hz < 1000 else 15 + 27 * np.log(hz / 1000) / np.log(6.4) for hz in (f_min, f_max)]
      mels = np.linspace(*ends, n_mels + 2)
      edges = np.where(mels < 15, 200 * mels / 3, 1000 * 6.4 ** ((mels - 15) / 27))
  y = np.zeros((n_freqs, n_mels))
  for index in range(n_mels):
      corners = edges[index:index + 3]
      height = 2 / (corners[2] - corners[0]) if norm == "slaney" else 1
      y[:, index] = np.interp(np.linspace(0, sample_rate // 2, n_freqs), corners, [0, height, 0])
build:
  norm: [slaney]
  mel_scale: [slaney]
test:
  ranges:
    n_freqs: [2, 60]
    f_min: [0, 300]
    f_max: [2000, 8000]
    n_mels: [0, 20]
    sample_rate: [8000, 22051]
