name: kv_cache_update
doc: Write each token's keys and values into the caches, at offset + start + (positions or t).
dtypes:
  T: [i8, u8, f8e4m3, f8e5m2, f16, bf16, f32, f64]
  I: [i32, i64]
inputs:
  key: T[..., t, h, d]
  value: T[..., t, h, e]
  positions: I[..., t]?
  start: I[...]?
updates:
  key_cache: T[..., s, h, d]
  value_cache: T[..., s, h, e]
scalars:
  offset: 0
constants:
  outside: error
compute: |
  slot = offset + (cast(positions, i64) if given(positions) else t)
  slot = slot + start if given(start) else slot
  key_cache.put(key, s=slot, outside=outside)
  value_cache.put(value, s=slot, outside=outside)
reference: |
  slots = np.arange(key.shape[-3]) if positions is None else positions
  slots = offset + slots + (0 if start is None else start[..., None])
  for cache, new in (key_cache, key), (value_cache, value):
      new = np.broadcast_to(new, cache.shape[:-3] + new.shape[-3:])
      for token, slot in np.ndenumerate(np.broadcast_to(slots, new.shape[:-2])):
          if 0 <= slot < cache.shape[-3]:
              cache[(*token[:-1], slot)] = new[token]
build:
  outside: [error, skip]
test:
  sizes:
    t: [1, 3, 6]
    s: [10, 17, 10]
  ranges:
    positions: [0, 6]
    start: [0, 3]
    offset: [0, 3]
  prepare: |
    if positions is not None:
        order = np.argsort(rng.random((*positions.shape[:-1], 6)))
        positions[...] = order[..., :positions.shape[-1]]
  cases:
    - args: {key: [[[1]], [[2]]], value: [[[3]], [[4]]], positions: [-1, 0], outside: skip,
             key_cache: [[[0]], [[0]]], value_cache: [[[0]], [[0]]]}
      expect: {key_cache: [[[2]], [[0]]], value_cache: [[[4]], [[0]]]}
