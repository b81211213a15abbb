name: ragged_matmul
doc: >-
  Multiply consecutive runs of a's rows each by its own matrix of b. `ends` says where each run
  stops, in ascending order; rows after the last are 0.
dtypes:
  T: [f16, bf16, f32]
inputs:
  a: T[m, k]
  b: T[e, k, n]
  ends: i32[e]
outputs:
  y: T[m, n]
axes:
  r: 128
  block: size(m) // 128 + size(e)
compute: |
  # Each run is cut into blocks of its own. Run e's start at `bases`, which leaves room for all.
  starts = ends.at(e=e - 1, outside=0)
  bases = starts // 128 + e
  run = cast(sum(bases <= block, over=e) - 1, i32)
  first = cast(starts.at(e=run, outside=0) + (block - bases.at(e=run, outside=0)) * 128, i32)
  row = where(first + r < ends.at(e=run, outside=0), first + r, -1)
  product = dot(a.at(m=row, outside=0), b.at(e=run, outside=0), over=k)
  y = 0
  y.put(product, m=row, outside=skip)
reference: |
  y = np.zeros((len(a), b.shape[2]))
  for start, end, matrix in zip([0, *ends], ends, b):
      y[start:end] = a[start:end] @ matrix
test:
  sizes:
    e: [1, 3]
  ranges:
    ends: [0, size(m) + 1]
  prepare: |
    ends[...] = np.sort(ends)
  cases:
    - args: {a: [[1], [2], [3], [4]], b: [[[10]], [[7]], [[100]]], ends: [1, 1, 3]}
      expect: {y: [[10], [200], [300], [0]]}
