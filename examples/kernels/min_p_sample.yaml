name: min_p_sample
doc: >-
  Draws each sequence's next token. Logits are soft-capped as in Gemma 2 and divided by the temperature,
  and a token less than min_p times as likely as the likeliest is ruled out. noise is exponential.
dtypes:
  T: [f16, bf16, f32]
inputs:
  logits: T[b, v]
  noise: f32[b, v]
  temperature: f32[b]
  min_p: f32[b]
scalars:
  cap: 30.0
outputs:
  token: i64[b]
compute: |
  score = tanh(logits / cap) * (cap / temperature)
  likelihood = exp(score - max(score, over=v))
  token = argmax(where(likelihood >= min_p, likelihood, 0) / noise, over=v)
reference: |
  weight = np.exp(cap * np.tanh(logits / cap) / temperature[:, None])
  p = weight / weight.sum(-1, keepdims=True)
  p[p < min_p[:, None] * p.max(-1, keepdims=True)] = 0
  token = (p / noise).argmax(-1)
test:
  ranges:
    noise: [0.01, 4]
    temperature: [0.5, 1.5]
    min_p: [0, 0.5]
