// kgen:457dab95459af8e5 (a checksum: kgen build will not overwrite edits without --force)
// The arithmetic of guards and grids: 64 bits, rounding down, and 0 for a division by zero.
#pragma once

#include "traits.cuh"

namespace kg::host {

constexpr i64 abs(i64 x) { return x < 0 ? -x : x; }
constexpr i64 minimum(i64 a, i64 b) { return b < a ? b : a; }
constexpr i64 maximum(i64 a, i64 b) { return b > a ? b : a; }
constexpr i64 clamp(i64 x, i64 low, i64 high) { return minimum(maximum(x, low), high); }
constexpr i64 gcd(i64 a, i64 b) { return b == 0 ? abs(a) : gcd(b, a % b); }
constexpr i64 where(i64 condition, i64 a, i64 b) { return condition ? a : b; }
constexpr i64 shift_left(i64 x, i64 count) { return count < 64 ? i64(u64(x) << count) : 0; }
constexpr i64 shift_right(i64 x, i64 count) { return x >> minimum(count, 63); }

constexpr i64 floor_divide(i64 a, i64 b) {
  return b == 0 ? 0 : a / b - (a % b != 0 && (a < 0) != (b < 0));
}

constexpr i64 ceil_divide(i64 a, i64 b) { return -floor_divide(-a, b); }
constexpr i64 remainder(i64 a, i64 b) { return b == 0 ? 0 : a - floor_divide(a, b) * b; }

constexpr i64 round_up(i64 size, i64 multiple) { return ceil_divide(size, multiple) * multiple; }
constexpr i64 bit_length(i64 x) { return x == 0 ? 0 : 1 + bit_length(abs(x) >> 1); }
constexpr i64 power_of_two(i64 least) { return shift_left(1, bit_length(maximum(least - 1, 0))); }

constexpr i64 largest_prime_factor(i64 number) {
  for (i64 factor = 2; factor <= number / factor;) {
    if (number % factor == 0) {
      number /= factor;
    } else {
      ++factor;
    }
  }
  return number;
}

constexpr i64 largest_divisor(i64 number, i64 most) {
  i64 divisor = maximum(minimum(number, most), 1);
  while (number % divisor != 0) --divisor;
  return divisor;
}

// Of two sizes; it stops at the greatest i64.
constexpr i64 capped_product(i64 a, i64 b) {
  return b != 0 && a > greatest<i64> / b ? greatest<i64> : a * b;
}

constexpr i64 pow(i64 base, i64 exponent) {
  i64 result = 1;
  while (exponent-- > 0) result *= base;
  return result;
}

template <typename Items, typename Test>
constexpr bool any(const Items& items, Test test) {
  for (const auto& item : items) {
    if (test(item)) return true;
  }
  return false;
}

template <typename Items, typename Test>
constexpr bool all(const Items& items, Test test) {
  return !any(items, [&](const auto& item) { return !test(item); });
}

}  // namespace kg::host
