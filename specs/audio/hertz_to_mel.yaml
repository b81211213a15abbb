name: hertz_to_mel
doc: A frequency on the mel scale of HTK, or on Slaney's, which is linear below 1 kHz.
dtypes:
  T: [f32, f64]
inputs:
  x: T
constants:
  mel_scale: htk
outputs:
  y: T
require:
  - mel_scale == htk or mel_scale == slaney
compute: |
  slaney_mel = where(x < 1000, x * 0.015, 15 + log(x / 1000) * (27 / log(6.4)))
  y = log1p(x / 700) * (2595 / log(10)) if mel_scale == htk else slaney_mel
reference: |
  steps = np.emath.logn(6.4, np.maximum(x, 1000) / 1000)
  y = 2595 * np.log1p(x / 700) / np.log(10) if mel_scale == "htk" else np.minimum(x, 1000) * 3 / 200 + 27 * steps
build:
  mel_scale: [slaney]
test:
  ranges:
    x: [0, 24000]
