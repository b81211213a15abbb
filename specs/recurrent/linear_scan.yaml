name: linear_scan
doc: The first-order recurrence state = a * state + x along t, at every step and at the end.
dtypes:
  T: [f16, bf16, f32]
inputs:
  a: T[..., t, d]
  x: T[..., t, d]
  initial: f32[..., d]?
outputs:
  y: T[..., t, d]
  state: f32[..., d]
compute: |
  state = initial if given(initial) else 0.0
  for t in steps(t):
      state = a * state + x
      y = state
reference: |
  start = np.zeros(x.shape[-1]) if initial is None else initial
  a, x, _ = np.broadcast_arrays(a, x, start[..., None, :])
  y, state = np.zeros_like(x), np.broadcast_to(start, x.shape[:-2] + x.shape[-1:])
  for now in range(x.shape[-2]):
      y[..., now, :] = state = a[..., now, :] * state + x[..., now, :]
test:
  sizes:
    t: [0, 1, 7, 35]
  ranges:
    a: [-1, 1]
