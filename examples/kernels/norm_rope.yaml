name: norm_rope
doc: Qwen3's queries and keys. Each head is divided by its root mean square, weighted and rotated.
dtypes:
  T: [f16, bf16, f32]
inputs:
  x: T[t, h, (half, d)]
  weight: T[(half, d)]
  cos: f32[p, d]
  sin: f32[p, d]
  positions: i32[t]
scalars:
  eps: 1.0e-6
outputs:
  y: T[t, h, (half, d)]
axes:
  half: 2
compute: |
  normal = x * weight * rsqrt(mean(x * x, over=(half, d)) + eps)
  partner = normal.at(half=1 - half)
  y = normal * cos.at(p=positions) + where(half == 0, -partner, partner) * sin.at(p=positions)
reference: |
  normal = weight * x / np.sqrt(np.square(x).mean(-1, keepdims=True) + eps)
  first, second = np.split(normal, 2, -1)
  turned = (first + 1j * second) * (cos + 1j * sin)[positions, None]
  y = np.concatenate([turned.real, turned.imag], -1)
test:
  ranges:
    cos: [-1, 1]
    sin: [-1, 1]
    eps: [1.0e-6, 0.01]
