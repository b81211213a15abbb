// kgen:537c543e1599404c (a checksum: kgen build will not overwrite edits without --force)
// Interval arithmetic, with which a mask is judged for a whole tile at once.
#pragma once

#include "floats.cuh"
#include "pack.cuh"

namespace kg::spans {

// Every value is within [low, high]; a bool counts as 0 or 1. If nothing is known, both are NaN,
// which fails every comparison.
struct alignas(16) Span {
  f64 low, high;

  KG_DEVICE bool is_always() const { return low > 0; }
  KG_DEVICE bool is_never() const { return high <= 0; }
};

KG_DEVICE Span unknown() { return {nan<f64>, nan<f64>}; }
KG_DEVICE Span either() { return {0, 1}; }

// Of integers. Past this size a double may have rounded them, or an i64 wrapped.
KG_DEVICE Span whole(f64 low, f64 high) {
  return low > -0x1p53 && high < 0x1p53 ? Span{low, high} : unknown();
}

template <typename T>
KG_DEVICE Span exactly(T value) {
  const f64 wide = f64(operand_t<T>(value));
  return is_integer<T> && sizeof(T) == 8 ? whole(wide, wide) : Span{wide, wide};
}

KG_DEVICE Span hull(Span a, Span b) {
  return {kg::minimum(a.low, b.low), kg::maximum(a.high, b.high)};
}

// For an integer that wraps beyond these limits.
KG_DEVICE Span within(Span a, f64 low, f64 high) {
  return a.low >= low && a.high <= high ? a : unknown();
}

KG_DEVICE Span truth(bool always, bool never) { return {always ? 1.0 : 0.0, never ? 0.0 : 1.0}; }

KG_DEVICE Span operator!(Span a) { return truth(a.is_never(), a.is_always()); }
KG_DEVICE Span operator&&(Span a, Span b) {
  return truth(a.is_always() && b.is_always(), a.is_never() || b.is_never());
}
KG_DEVICE Span operator||(Span a, Span b) { return !(!a && !b); }

KG_DEVICE Span operator<(Span a, Span b) { return truth(a.high < b.low, a.low >= b.high); }
KG_DEVICE Span operator<=(Span a, Span b) { return truth(a.high <= b.low, a.low > b.high); }
KG_DEVICE Span operator>(Span a, Span b) { return b < a; }
KG_DEVICE Span operator>=(Span a, Span b) { return b <= a; }
KG_DEVICE Span operator==(Span a, Span b) { return a <= b && b <= a; }
KG_DEVICE Span operator!=(Span a, Span b) { return !(a == b); }

KG_DEVICE Span where(Span condition, Span a, Span b) {
  return condition.is_always() ? a : condition.is_never() ? b : hull(a, b);
}
KG_DEVICE Span minimum(Span a, Span b) {
  return {kg::minimum(a.low, b.low), kg::minimum(a.high, b.high)};
}
KG_DEVICE Span maximum(Span a, Span b) {
  return {kg::maximum(a.low, b.low), kg::maximum(a.high, b.high)};
}

// The rest are for integers only.

KG_DEVICE Span operator-(Span a) { return {-a.high, -a.low}; }
KG_DEVICE Span operator+(Span a, Span b) { return whole(a.low + b.low, a.high + b.high); }
KG_DEVICE Span operator-(Span a, Span b) { return a + -b; }

KG_DEVICE Span operator*(Span a, Span b) {
  const Span all = hull(hull(exactly(a.low * b.low), exactly(a.low * b.high)),
                        hull(exactly(a.high * b.low), exactly(a.high * b.high)));
  return whole(all.low, all.high);
}

KG_DEVICE Span abs(Span a) { return maximum(maximum(a, -a), {0, 0}); }

// Below 2^53, a quotient of integers never rounds up to a whole number.
KG_DEVICE Span floor_divide(Span a, Span b) {
  if (!b.is_always()) return unknown();
  return {floor(a.low / (a.low < 0 ? b.low : b.high)),
          floor(a.high / (a.high < 0 ? b.high : b.low))};
}

KG_DEVICE Span remainder(Span a, Span b) {
  if (!b.is_always()) return unknown();
  const Span turns = floor_divide(a, b);
  return turns.low == turns.high && b.low == b.high ? a - turns * b : Span{0, b.high - 1};
}

}  // namespace kg::spans
