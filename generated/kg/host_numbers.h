// kgen:53dfc7d4e0b226bd (a checksum: kgen build will not overwrite edits without --force)
// The arithmetic of a spec's sizes and conditions, which means what it does in Python.
#pragma once

#include "host_arrays.h"
#include "traits.cuh"

namespace kg::host {

// Holds every i64 and u64, and the product of two sizes.
__extension__ typedef __int128 i128;

// An integer, a float, or no value: that is what Python's errors become, and integers past 2^126.
// Having no value spreads to every result that Python would not have reached.
class Number {
 public:
  Number() = default;
  Number(double value) : kind_(kFloat), real_(value) {}
  template <typename T, require<is_integer<T> || is_same<T, i128>> = 0>
  Number(T value) : kind_(kInteger), integer_(value), real_(double(value)) {}
  Number(kgen_scalar scalar)
      : Number(scalar.dtype == KGEN_F64   ? Number(scalar.as.f64)
               : scalar.dtype == KGEN_I64 ? Number(scalar.as.i64)
               : scalar.dtype == KGEN_U64 ? Number(scalar.as.u64)
                                          : Number()) {}

  bool exists() const { return kind_ != kNone; }
  bool integral() const { return kind_ == kInteger; }
  bool holds() const { return exists() && real_ != 0; }
  bool within(i128 low, i128 high) const {
    return integral() && low <= integer_ && integer_ <= high;
  }
  i128 integer() const { return integer_; }
  double real() const { return real_; }

  template <typename T>
  T as() const {
    return integral() ? T(integer_) : T(real_);
  }

 private:
  enum { kNone, kInteger, kFloat } kind_ = kNone;
  i128 integer_ = 0;
  double real_ = 0;
};

namespace detail {

inline bool finite(double x) { return x - x == 0; }
inline bool countable(double x) { return __builtin_fabs(x) < 0x1p126; }
inline bool exist(Number a, Number b) { return a.exists() && b.exists(); }
inline bool integers(Number a, Number b) { return a.integral() && b.integral(); }

template <typename Operation>
Number arithmetic(Number a, Number b, Operation operation) {
  if (!exist(a, b)) return {};
  const double rough = operation(a.real(), b.real());
  if (!integers(a, b)) return rough;
  return countable(rough) ? Number(operation(a.integer(), b.integer())) : Number();
}

template <typename Operation>
Number compare(Number a, Number b, Operation operation) {
  if (!exist(a, b)) return {};
  if (integers(a, b)) return operation(a.integer(), b.integer());
  // Large integers round on the way to a double, so a tie is settled exactly.
  if (a.real() == b.real() && (a.integral() || b.integral())) {
    return operation(a.as<i128>(), b.as<i128>());
  }
  return operation(a.real(), b.real());
}

inline Number to_integer(Number x, double rounded) {
  if (!x.exists() || x.integral()) return x;
  return countable(rounded) ? Number(i128(rounded)) : Number();
}

// Python's maths functions raise where C's make a NaN or an infinity of their own.
inline Number maths(double result, Number a, Number b = 0) {
  const bool made_nan = result != result && a.real() == a.real() && b.real() == b.real();
  const bool made_infinity = !finite(result) && finite(a.real()) && finite(b.real());
  return exist(a, b) && !made_nan && !made_infinity ? Number(result) : Number();
}

}  // namespace detail

#define KG_OPERATOR(symbol, kind)                                            \
  inline Number operator symbol(Number a, Number b) {                        \
    return detail::kind(a, b, [](auto x, auto y) { return x symbol y; });    \
  }
KG_OPERATOR(+, arithmetic)
KG_OPERATOR(-, arithmetic)
KG_OPERATOR(*, arithmetic)
KG_OPERATOR(<, compare)
KG_OPERATOR(<=, compare)
KG_OPERATOR(>, compare)
KG_OPERATOR(>=, compare)
KG_OPERATOR(==, compare)
KG_OPERATOR(!=, compare)
#undef KG_OPERATOR

inline Number operator&(Number a, Number b) {
  return detail::integers(a, b) ? Number(a.integer() & b.integer()) : Number();
}
inline Number operator|(Number a, Number b) {
  return detail::integers(a, b) ? Number(a.integer() | b.integer()) : Number();
}
inline Number operator^(Number a, Number b) {
  return detail::integers(a, b) ? Number(a.integer() ^ b.integer()) : Number();
}
inline Number operator/(Number a, Number b) {
  return a.exists() && b.holds() ? Number(a.real() / b.real()) : Number();
}

inline Number operator+(Number x) { return x; }
inline Number operator-(Number x) { return x * -1; }
inline Number operator~(Number x) { return x ^ -1; }
inline Number operator!(Number x) { return x == 0; }
inline Number operator&&(Number a, Number b) { return a.holds() ? b : a; }
inline Number operator||(Number a, Number b) { return a.holds() || !a.exists() ? a : b; }

// `a if condition else b`, in which the side not taken needs no value.
inline Number choose(Number condition, Number a, Number b) {
  return !condition.exists() ? condition : condition.holds() ? a : b;
}
inline Number where(Number condition, Number a, Number b) {
  return detail::exist(a, b) ? choose(condition, a, b) : Number();
}

inline Number minimum(Number a, Number b) { return choose(b < a, b, a); }
inline Number maximum(Number a, Number b) { return choose(b > a, b, a); }
inline Number clamp(Number x, Number low, Number high) { return minimum(maximum(x, low), high); }
inline Number abs(Number x) { return choose(x < 0, -x, x + 0); }

inline Number sum(Items<int64_t> integers) {
  i128 total = 0;
  for (const int64_t integer : integers) total += integer;
  return total;
}

inline Number ceil(Number x) { return detail::to_integer(x, __builtin_ceil(x.real())); }
inline Number floor(Number x) { return detail::to_integer(x, __builtin_floor(x.real())); }
inline Number trunc(Number x) { return detail::to_integer(x, __builtin_trunc(x.real())); }
inline Number round(Number x) { return detail::to_integer(x, __builtin_rint(x.real())); }
inline Number sqrt(Number x) { return detail::maths(__builtin_sqrt(x.real()), x); }
inline Number exp(Number x) { return detail::maths(__builtin_exp(x.real()), x); }
inline Number log(Number x) { return detail::maths(__builtin_log(x.real()), x); }
inline Number log2(Number x) { return detail::maths(__builtin_log2(x.real()), x); }
inline Number isfinite(Number x) { return x.exists() ? Number(detail::finite(x.real())) : x; }

inline Number remainder(Number a, Number b) {
  if (!detail::exist(a, b)) return {};
  if (!b.holds()) return 0;
  const Number rest = detail::integers(a, b) ? Number(a.integer() % b.integer())
                                             : Number(__builtin_fmod(a.real(), b.real()));
  return rest.holds() && (rest.real() < 0) != (b.real() < 0) ? rest + b : rest;
}

inline Number floor_divide(Number a, Number b) {
  if (!detail::exist(a, b)) return {};
  if (!b.holds()) return 0;
  if (detail::integers(a, b)) return (a.integer() - remainder(a, b).integer()) / b.integer();
  const double rest = __builtin_fmod(a.real(), b.real());
  const bool rounded_up = rest != 0 && (rest < 0) != (b.real() < 0);
  const double quotient = (a.real() - rest) / b.real() - rounded_up;
  const double whole = __builtin_floor(quotient);
  return whole + (quotient - whole > 0.5);
}

inline Number ceil_divide(Number a, Number b) { return -floor_divide(-a, b); }

inline Number pow(Number base, Number exponent) {
  const Number rough = detail::maths(__builtin_pow(base.real(), exponent.real()), base, exponent);
  if (!rough.exists() || !detail::integers(base, exponent) || exponent.real() < 0) return rough;
  Number result = 1;
  for (i128 left = exponent.integer(); left > 0; left /= 2, base = base * base) {
    if (left % 2) result = result * base;
  }
  return result;
}

inline Number shift_left(Number x, Number count) {
  count = minimum(count, 64);
  return x.integral() && count.within(0, 64) ? x * (i128(1) << count.as<int>()) : Number();
}

inline Number shift_right(Number x, Number count) {
  if (!detail::integers(x, count) || count.integer() < 0) return {};
  return x.integer() >> minimum(count, 127).as<int>();
}

}  // namespace kg::host
