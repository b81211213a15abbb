name: remainder
doc: What is left of x after flooring division by other; it has the sign of other.
dtypes:
  T: numbers
inputs:
  x: T
  other: T
outputs:
  y: T
compute: |
  y = x % other
reference: |
  y = np.remainder(x, other)
test:
  cases:
    - args: {x: [-7, 7, -1, 1, .inf], other: [2, -2, .inf, 0, 2]}
      expect: {y: [1, -1, .inf, .nan, .nan]}
