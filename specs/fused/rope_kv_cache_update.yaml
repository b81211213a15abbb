name: rope_kv_cache_update
doc: Rotate q and key as rope does, and write key and value into the caches at their positions.
dtypes:
  T: [f16, bf16, f32]
  I: [i32, i64]
inputs:
  q: T[..., t, h, (half, d)]
  key: T[..., t, g, (half, d)]
  value: T[..., t, g, e]
  cos: f32[p, d]
  sin: f32[p, d]
  positions: I[..., t]?
  start: I[...]?
updates:
  key_cache: T[..., s, g, (half, d)]
  value_cache: T[..., s, g, e]
scalars:
  offset: 0
outputs:
  y: T[..., t, h, (half, d)]
axes:
  half: 2
compute: |
  slot = offset + (cast(positions, i64) if given(positions) else t)
  slot = slot + start if given(start) else slot
  y = rope(q, cos, sin, slot)
  key_cache.put(rope(key, cos, sin, slot, h=g), s=slot)
  value_cache.put(value, s=slot)
reference: |
  at = np.arange(q.shape[-3]) if positions is None else positions
  at = offset + at + (0 if start is None else start[..., None])
  def rotated(x):
      first, second = np.split(x, 2, -1)
      turned = (first + 1j * second) * (cos + 1j * sin)[at][..., None, :]
      return np.concatenate([turned.real, turned.imag], -1)
  y = rotated(q)
  for cache, new in (key_cache, rotated(key)), (value_cache, value):
      sequences = np.indices(cache.shape[:-2], sparse=True)[:-1]
      cache[(*sequences, at)] = new
test:
  sizes:
    t: [1, 3, 6]
    p: [10, 12]
    s: [10, 17, 10]
  ranges:
    cos: [-1, 1]
    sin: [-1, 1]
    positions: [0, 6]
    start: [0, 3]
    offset: [0, 3]
  prepare: |
    if positions is not None:
        order = np.argsort(rng.random((*positions.shape[:-1], 6)))
        positions[...] = order[..., :positions.shape[-1]]
