name: topk
doc: The k greatest values along an axis in order, or the least, and their positions.
dtypes:
  T: numbers
inputs:
  x: T[..., n]
scalars:
  k: int
constants:
  largest: true
outputs:
  values: T[..., j]
  indices: i64[..., j]
axes:
  j: k
require:
  - k >= 0 and k <= size(n)
compute: |
  # This reverses the order of any type, and turns a NaN into -inf.
  mirrored = where(x != x, lowest(T) // 0, lowest(T) + highest(T) - x)
  values, indices = topk(x if largest else mirrored, over=n, into=j)
  values = values if largest else x.at(n=indices)
reference: |
  key = -x if x.dtype.kind == "f" else ~x
  indices = np.argsort(key if largest else x, -1, kind="stable")[..., :k]
  values = np.take_along_axis(x, indices, -1)
test:
  ranges:
    k: [0, "minimum(size(n), 40) + 1"]
  cases:
    - args: {x: [[2, 4, 3, 4], [1, .nan, .inf, .nan]], k: 3}
      expect: {values: [[4, 4, 3], [.nan, .nan, .inf]], indices: [[1, 3, 2], [1, 3, 2]]}
    - args: {x: [2, .nan, 1, 2], k: 4, largest: false}
      expect: {values: [1, 2, 2, .nan], indices: [2, 0, 3, 1]}
