name: kv_ring_append
doc: Append tokens to caches that are rings, which offset + start tokens have entered so far.
dtypes:
  T: [i8, u8, f8e4m3, f8e5m2, f16, bf16, f32, f64]
  I: [i32, i64]
inputs:
  key: T[..., t, h, d]
  value: T[..., t, h, e]
  start: I[...]?
updates:
  key_cache: T[..., s, h, d]
  value_cache: T[..., s, h, e]
scalars:
  offset: 0
require:
  - size(t) <= size(s)
compute: |
  slot = (t + offset + (start if given(start) else 0)) % size(s)
  key_cache.put(key, s=slot)
  value_cache.put(value, s=slot)
reference: |
  for cache, new in (key_cache, key), (value_cache, value):
      batch = cache.shape[:-3]
      seen = offset + np.broadcast_to(0 if start is None else start, batch)
      new = np.broadcast_to(new, batch + new.shape[-3:])
      for b in np.ndindex(batch):
          unrolled = np.roll(cache[b], -seen[b], 0)
          unrolled[:new.shape[-3]] = new[b]
          cache[b] = np.roll(unrolled, seen[b], 0)
test:
  sizes:
    t: [1, 3, 5]
    s: [1, 8, 5]
  ranges:
    start: [0, 100]
    offset: [0, 100]
