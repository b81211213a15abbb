name: copy_rows
doc: dst[dst_index] = src[src_index], with no rows kept in between.
dtypes:
  T: all
  I: [i32, u32, i64]
inputs:
  src: T[m, ...]
  src_index: I[k]
  dst_index: I[k]
updates:
  dst: T[n, ...]
compute: |
  dst.put(src.at(m=src_index), n=dst_index)
reference: |
  for source, target in zip(src_index, dst_index):
      dst[target] = src[source]
test:
  sizes:
    m: [1, 3, 20]
    k: [1, 5, 8]
    n: [9, 20, 8]
  ranges:
    src_index: [0, size(m)]
    dst_index: [0, size(n)]
  prepare: |
    dst_index[...] = rng.permutation(len(dst))[:len(dst_index)]
