// kgen:fb7fcfe055131aec (a checksum: kgen build will not overwrite edits without --force)
// Integer arithmetic as NumPy does it: results wrap, and no input traps or is undefined.
#pragma once

#include "types.cuh"

namespace kg {
namespace detail {

// Unsigned, and wide enough that C++ does not promote it to int, whose overflow is undefined.
template <typename T>
using wrapping_t = conditional_t<sizeof(T) == 8, u64, u32>;

template <typename T>
KG_FUNCTION bool is_negative([[maybe_unused]] T x) {
  if constexpr (is_signed<T>) {
    return x < 0;
  } else {
    return false;
  }
}

// The divisor that overflows the least value, and traps on some hosts.
template <typename T>
KG_FUNCTION bool is_minus_one(T x) {
  return is_signed<T> && x == T(-1);
}

template <typename T>
KG_FUNCTION bool is_shift_count(T count) {
  return wrapping_t<T>(count) < 8 * sizeof(T);
}

}  // namespace detail

template <typename T, require<is_integer<T>> = 0>
KG_FUNCTION T add(T a, T b) {
  return T(detail::wrapping_t<T>(a) + detail::wrapping_t<T>(b));
}

template <typename T, require<is_integer<T>> = 0>
KG_FUNCTION T sub(T a, T b) {
  return T(detail::wrapping_t<T>(a) - detail::wrapping_t<T>(b));
}

template <typename T, require<is_integer<T>> = 0>
KG_FUNCTION T mul(T a, T b) {
  const auto product = detail::wrapping_t<T>(a) * detail::wrapping_t<T>(b);
  return T(product);
}

template <typename T, require<is_integer<T>> = 0>
KG_FUNCTION T neg(T x) {
  return sub(T(0), x);
}

template <typename T, require<is_integer<T>> = 0>
KG_FUNCTION T abs(T x) {
  return detail::is_negative(x) ? neg(x) : x;
}

template <typename T, require<is_integer<T>> = 0>
KG_FUNCTION T sign(T x) {
  return detail::is_negative(x) ? T(-1) : T(x != 0);
}

template <typename T, require<is_integer<T>> = 0>
KG_FUNCTION T minimum(T a, T b) {
  return a < b ? a : b;
}

template <typename T, require<is_integer<T>> = 0>
KG_FUNCTION T maximum(T a, T b) {
  return a > b ? a : b;
}

// C's remainder, with the sign of a. Here and below, dividing by zero gives 0.
template <typename T, require<is_integer<T>> = 0>
KG_FUNCTION T fmod(T a, T b) {
  return b == 0 || detail::is_minus_one(b) ? T(0) : T(a % b);
}

// Python's remainder, with the sign of b.
template <typename T, require<is_integer<T>> = 0>
KG_FUNCTION T remainder(T a, T b) {
  const T rest = fmod(a, b);
  return rest != 0 && detail::is_negative(rest) != detail::is_negative(b) ? add(rest, b) : rest;
}

template <typename T, require<is_integer<T>> = 0>
KG_FUNCTION T floor_divide(T a, T b) {
  if (b == 0) return T(0);
  if (detail::is_minus_one(b)) return neg(a);
  const T quotient = T(a / b);
  const bool rounded_up = detail::is_negative(a) != detail::is_negative(b) && mul(quotient, b) != a;
  return sub(quotient, T(rounded_up));
}

// A negative exponent gives the true power, truncated; 0 for a base of 0.
template <typename T, require<is_integer<T>> = 0>
KG_FUNCTION T pow(T base, T exponent) {
  if (detail::is_negative(exponent)) {
    if (detail::is_minus_one(base)) return exponent & 1 ? base : T(1);
    return T(base == 1);
  }
  T power = 1;
  for (auto rest = detail::wrapping_t<T>(exponent); rest != 0; rest >>= 1) {
    if (rest & 1) power = mul(power, base);
    base = mul(base, base);
  }
  return power;
}

// A count that is negative, or not less than the width, shifts every bit out.
template <typename T, require<is_integer<T>> = 0>
KG_FUNCTION T shift_left(T x, T count) {
  const auto shifted = detail::is_shift_count(count) ? detail::wrapping_t<T>(x) << count : 0;
  return T(shifted);
}

template <typename T, require<is_integer<T>> = 0>
KG_FUNCTION T shift_right(T x, T count) {
  return detail::is_shift_count(count) ? T(x >> count) : neg(T(detail::is_negative(x)));
}

// The sign of a - b, exactly, where C++ would convert a negative operand to unsigned.
template <typename A, typename B, require<is_integer<A> && is_integer<B>> = 0>
KG_FUNCTION int compare(A a, B b) {
  if (detail::is_negative(a) != detail::is_negative(b)) return detail::is_negative(a) ? -1 : 1;
  using Common = decltype(a + b);
  return (Common(a) > Common(b)) - (Common(a) < Common(b));
}

}  // namespace kg
