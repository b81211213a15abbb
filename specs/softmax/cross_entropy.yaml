name: cross_entropy
doc: Each row's negative log-probability of its target; 0 where that is ignore_index.
dtypes:
  T: [f16, bf16, f32]
  I: [i32, i64]
inputs:
  x: T[..., n]
  target: I[...]
scalars:
  ignore_index: -100
outputs:
  loss: f32[...]
compute: |
  # Ignored rows read column 0, so that any other bad target is still an error.
  counted = target != ignore_index
  picked = x.at(n=where(counted, target, 0))
  # logsumexp(x) - picked would round the loss away beside a large logit.
  highest = max(x, over=n)
  loss = where(counted, log(sum(exp(x - highest), over=n)) + (highest - picked), 0)
reference: |
  chosen = np.arange(x.shape[-1]) == target[..., None]
  surprise = np.logaddexp.reduce(x, -1, keepdims=True) - x
  loss = np.where(chosen & (target != ignore_index)[..., None], surprise, 0).sum(-1)
test:
  sizes:
    n: [1, 10, 1000]
  ranges:
    x: [-10, 10]
    target: [0, size(n)]
  prepare: |
    target[rng.random(target.shape) < 0.25] = np.array(ignore_index).astype(target.dtype)
  cases:
    - args: {x: [[0, 0], [.nan, 1]], target: [1, -100]}
      expect: {loss: [0.6931472, 0]}
    - args: {x: [[1.0e10, 1.0e10], [-3.3e38, -3.3e38]], target: [0, 1]}
      expect: {loss: [0.6931472, 0.6931472]}
