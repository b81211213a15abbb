name: selective_scan
doc: >
  Mamba's state-space layer: each of d channels has n states, whose rates a, input weights b and
  output weights c are discretised by the step delta. skip weighs x itself, and z gates the result.
dtypes:
  T: [f16, bf16, f32]
inputs:
  x: T[s, t, d]
  delta: T[s, t, d]
  a: f32[d, n]
  b: T[s, t, n]
  c: T[s, t, n]
  skip: f32[d]?
  z: T[s, t, d]?
  delta_bias: f32[d]?
  initial: f32[s, d, n]?
constants:
  delta_softplus: false
outputs:
  y: T[s, t, d]
  state: f32[s, d, n]
compute: |
  biased = delta + (delta_bias if given(delta_bias) else 0)
  dt = softplus(biased) if delta_softplus else biased
  state = initial if given(initial) else 0.0
  for t in steps(t):
      state = state * exp(dt * a) + dt * x * b
      read = sum(state * c, over=n)
  total = read + (skip * x if given(skip) else 0)
  y = total * silu(z) if given(z) else total
reference: |
  dt = delta if delta_bias is None else delta + delta_bias
  dt = np.logaddexp(0, dt) if delta_softplus else dt
  state = np.zeros((len(x), *a.shape)) if initial is None else initial
  y = np.zeros_like(x) if skip is None else x * skip
  for now in range(x.shape[1]):
      step = dt[:, now, :, None]
      state = np.exp(step * a) * state + step * x[:, now, :, None] * b[:, now, None]
      y[:, now] += np.einsum("sdn,sn->sd", state, c[:, now])
  y = y if z is None else y * z / (1 + np.exp(-z))
test:
  sizes:
    s: [1, 2]
    t: [0, 1, 19]
    d: [3, 8]
    n: [4, 16]
  ranges:
    a: [-2, 0]
    delta: [0, 1]
    delta_bias: [0, 0.5]
