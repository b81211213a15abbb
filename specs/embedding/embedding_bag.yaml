name: embedding_bag
doc: The sum, mean or max of the rows that each bag of ids names; an empty bag gives 0.
dtypes:
  T: floats
  I: [i32, u32, i64]
inputs:
  ids: I[..., k]
  weight: T[v, d]
  lengths: I[...]?
  per_sample_weights: T[..., k]?
scalars:
  padding_idx: -1
constants:
  mode: mean
outputs:
  y: T[..., d]
require:
  - mode == "sum" or mode == "mean" or mode == "max"
compute: |
  used = cast(ids, i64) != padding_idx and (not given(lengths) or k < lengths)
  row = weight.at(v=where(used, ids, 0))
  row = row * per_sample_weights if given(per_sample_weights) else row
  total = sum(where(used, row, 0), over=k)
  mean = total / maximum(sum(used, over=k), 1)
  largest = where(any(used, over=k), max(where(used, row, -inf), over=k), 0)
  y = total if mode == "sum" else mean if mode == "mean" else largest
reference: |
  ends = np.asarray(ids.shape[-1] if lengths is None else lengths)[..., None]
  factors = np.asarray(1.0 if per_sample_weights is None else per_sample_weights)
  ids, ends, factors = np.broadcast_arrays(ids.astype(np.int64), ends, factors)
  y = np.zeros((*ids.shape[:-1], weight.shape[1]))
  for bag in np.ndindex(ids.shape[:-1]):
      kept = (ids[bag] != padding_idx) & (np.arange(ids.shape[-1]) < ends[bag])
      if kept.any():
          y[bag] = getattr(np, mode)(weight[ids[bag][kept]] * factors[bag][kept, None], axis=0)
build:
  mode: [mean, sum, max]
test:
  sizes:
    v: [2, 7, 100]
    k: [1, 4, 11]
  ranges:
    ids: [0, size(v)]
    lengths: [0, size(k) + 2]
    padding_idx: [-1, 2]
  cases:
    - args: {ids: [[1, 2, -1], [-1, -1, -1]], weight: [[.nan], [2], [4]]}
      expect: {y: [[3], [0]]}
    - args: {ids: [[0, 1, 99], [99, 99, 99]], weight: [[-3], [-2]], lengths: [2, 0], mode: max}
      expect: {y: [[-2], [0]]}
