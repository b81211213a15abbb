name: arange
doc: The values from start up to but not including end, step apart.
dtypes:
  # Not u64, whose sum with a position would be a float.
  T: [i8, i16, i32, i64, u8, u16, u32, f16, bf16, f32, f64]
scalars:
  start: T
  end: T
  step: T
outputs:
  y: T[n]
axes:
  n: ceil((end - start) / step)
require:
  - step > 0 and start <= end or step < 0 and start >= end
compute: |
  y = start + n * step
reference: |
  count = len(np.arange(start, end, step))
  y = np.array([start + index * step for index in range(count)])
test:
  ranges:
    start: [0, 20]
    end: [20, 127]
    step: [1, 6]
  cases:
    - args: {start: 5, end: -2, step: -3}
      expect: {y: [5, 2, -1]}
    - args: {start: 0, end: 1, step: 0.25}
      expect: {y: [0, 0.25, 0.5, 0.75]}
