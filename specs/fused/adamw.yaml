name: adamw
doc: One step of Adam with decoupled weight decay, in place; the first step is 1.
dtypes:
  T: [f16, bf16, f32]
inputs:
  grad: T
updates:
  param: T
  m: f32
  v: f32
scalars:
  step: int
  lr: 0.001
  beta1: 0.9
  beta2: 0.999
  eps: 1.0e-8
  weight_decay: 0.01
require:
  - step >= 1
  - 0 <= beta1 < 1 and 0 <= beta2 < 1
compute: |
  m = beta1 * m + (1 - beta1) * grad
  v = beta2 * v + (1 - beta2) * grad * grad
  # The bias corrections involve only scalars, which leaves one division per element.
  step_size = lr / (1 - beta1 ** step)
  spread = sqrt(v) * rsqrt(1 - beta2 ** step) + eps
  param = param * (1 - lr * weight_decay) - step_size * m / spread
reference: |
  m = m * beta1 + grad * (1 - beta1)
  v = v * beta2 + np.square(grad) * (1 - beta2)
  mean, power = m / (1 - beta1 ** step), v / (1 - beta2 ** step)
  param = param - lr * weight_decay * param - lr * mean / (np.sqrt(power) + eps)
test:
  ranges:
    v: [0, 2]
    step: [1, 50]
    lr: [0.01, 1]
    beta1: [0.5, 0.95]
    beta2: [0.9, 0.999]
    eps: [1.0e-8, 0.001]
    weight_decay: [0, 0.5]
