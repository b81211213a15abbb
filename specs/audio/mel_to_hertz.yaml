name: mel_to_hertz
doc: The inverse of hertz_to_mel.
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
  slaney_hertz = where(x < 15, x * (200 / 3), 1000 * exp((x - 15) * (log(6.4) / 27)))
  y = 700 * expm1(x * (log(10) / 2595)) if mel_scale == htk else slaney_hertz
reference: |
  slaney = np.minimum(x, 15) * 200 / 3 * 6.4 ** (np.maximum(x - 15, 0) / 27)
  y = 700 * np.expm1(x / 2595 * np.log(10)) if mel_scale == "htk" else slaney
build:
  mel_scale: [slaney]
test:
  ranges:
    x: [0, 60]
