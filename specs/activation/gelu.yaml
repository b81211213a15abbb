name: gelu
doc: The Gaussian error linear unit in its tanh form; gelu_erf is the exact one.
inputs:
  x: T
outputs:
  y: T
compute: |
  # (1 + tanh(u)) / 2 is sigmoid(2 * u), which does not cancel when u is negative.
  # The factors are 2 * sqrt(2 / pi), and that times 0.044715.
  y = x * sigmoid(x * (1.5957691216057308 + 0.07135481627260025 * x * x))
reference: |
  # The gate is exactly 0 or 1 in f64 well before 100.
  near = np.clip(x, -100, 100)
  u = np.sqrt(2 / np.pi) * (near + 0.044715 * near ** 3)
  y = x * np.exp(-np.logaddexp(0, -2 * u))
test:
  ranges:
    x: [-6, 6]
  cases:
    - args: {x: [-1.0e+30, 0, 1, 1.0e+30, .inf, .nan]}
      expect: {y: [0, 0, 0.84119199, 1.0e+30, .inf, .nan]}
