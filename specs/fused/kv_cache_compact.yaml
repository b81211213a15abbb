name: kv_cache_compact
doc: Move the cached tokens that keep names, in its order, to the slots from offset on.
dtypes:
  T: [i8, u8, f8e4m3, f8e5m2, f16, bf16, f32, f64]
  I: [i32, i64]
inputs:
  keep: I[..., k]
updates:
  key_cache: T[..., s, h, d]
  value_cache: T[..., s, h, e]
scalars:
  offset: 0
require:
  - 0 <= offset <= size(s) - size(k)
compute: |
  kept_keys = key_cache.at(s=keep)
  kept_values = value_cache.at(s=keep)
  key_cache.put(kept_keys, s=offset + k)
  value_cache.put(kept_values, s=offset + k)
reference: |
  for cache in key_cache, value_cache:
      sequences = np.indices(cache.shape[:-2], sparse=True)[:-1]
      cache[..., offset:offset + keep.shape[-1], :, :] = cache[(*sequences, keep)]
test:
  sizes:
    k: [1, 3, 6]
    s: [6, 17, 6]
  ranges:
    keep: [0, size(s)]
    offset: [0, size(s) - size(k) + 1]
