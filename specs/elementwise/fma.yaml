name: fma
doc: x * other + addend, with the product not rounded.
inputs:
  x: T
  other: T
  addend: T
outputs:
  y: T
compute: |
  y = fma(x, other, addend)
reference: |
  # Each factor in two parts, whose products are exact even for f64.
  def parts(value):
      fraction, power = np.frexp(value)
      high = np.ldexp(np.trunc(fraction * 2 ** 26), power - 26)
      return high, value - high
  (a, b), (c, d) = parts(x), parts(other)
  y = (a * c + addend) + (a * d + b * c) + b * d
test:
  cases:
    - args: {x: [2, 4097], other: [3, 4097], addend: [1, -16785408]}
      expect: {y: [7, 1]}
