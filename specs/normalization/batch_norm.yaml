name: batch_norm
doc: Normalise each channel by its running statistics, as in inference, then scale and shift.
inputs:
  x: T[b, c, ...]
  running_mean: T[c]
  running_var: T[c]
  weight: T[c]?
  bias: T[c]?
scalars:
  eps: 1.0e-5
outputs:
  y: T[b, c, ...]
compute: |
  factor = rsqrt(running_var + eps)
  scaled = (x - running_mean) * (factor * weight if given(weight) else factor)
  y = scaled + bias if given(bias) else scaled
reference: |
  z = (np.moveaxis(x, 1, -1) - running_mean) / np.sqrt(running_var + eps)
  y = np.moveaxis(z * (1 if weight is None else weight) + (0 if bias is None else bias), -1, 1)
test:
  ranges:
    running_var: [0, 4]
    eps: [1.0e-6, 0.01]
