// kgen:59c610a5748537e3 (a checksum: kgen build will not overwrite edits without --force)
// Floating-point functions with one right answer, whatever type the result is stored in.
#pragma once

#include "libm.cuh"
#include "types.cuh"

namespace kg {

using libm::ceil;
using libm::copysign;
using libm::fdim;
using libm::floor;
using libm::fma;
using libm::fmax;
using libm::fmin;
using libm::fmod;
using libm::rint;
using libm::trunc;

template <typename R, require<is_real<R>> = 0>
KG_FUNCTION R abs(R x) {
  return libm::fabs(x);
}

template <typename T, require<is_float<T>> = 0>
KG_FUNCTION bool signbit(T x) {
  return bitcast<signed_of_size<sizeof(T)>>(x) < 0;
}

template <typename R, require<is_real<R>> = 0>
KG_FUNCTION bool isnan(R x) {
  return x != x;
}

template <typename R, require<is_real<R>> = 0>
KG_FUNCTION bool isinf(R x) {
  return abs(x) == inf<R>;
}

template <typename R, require<is_real<R>> = 0>
KG_FUNCTION bool isfinite(R x) {
  return abs(x) < inf<R>;
}

// Either zero gives +0, and NaN gives NaN.
template <typename R, require<is_real<R>> = 0>
KG_FUNCTION R sign(R x) {
  return x > 0 ? R(1) : x < 0 ? R(-1) : abs(x);
}

// Unlike fmin and fmax, these two give NaN if either operand is NaN.
template <typename R, require<is_real<R>> = 0>
KG_FUNCTION R minimum(R a, R b) {
  return isnan(a) || isnan(b) ? nan<R> : fmin(a, b);
}

template <typename R, require<is_real<R>> = 0>
KG_FUNCTION R maximum(R a, R b) {
  return isnan(a) || isnan(b) ? nan<R> : fmax(a, b);
}

#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
template <>
KG_FUNCTION float minimum<float>(float a, float b) {
  float result;
  asm("min.NaN.f32 %0, %1, %2;" : "=f"(result) : "f"(a), "f"(b));
  return result;
}

template <>
KG_FUNCTION float maximum<float>(float a, float b) {
  float result;
  asm("max.NaN.f32 %0, %1, %2;" : "=f"(result) : "f"(a), "f"(b));
  return result;
}
#endif

// A product that is never contracted into an fma, for when the same product is subtracted from it.
template <typename R, require<is_real<R>> = 0>
KG_FUNCTION R rounded_product(R a, R b) {
#ifdef __CUDA_ARCH__
  if constexpr (is_same<R, float>) {
    return __fmul_rn(a, b);
  } else {
    return __dmul_rn(a, b);
  }
#else
  return a * b;  // the host build has contraction off
#endif
}

// By squaring, with each product's rounding error carried beside it. As accurate as pow, and for
// the step counts of an optimiser a fraction of the work.
KG_FUNCTION f64 whole_power(f64 base, i64 exponent) {
  // The power is at most e^-((1 - base) * exponent), and e^-746 rounds to zero.
  if (base > 0 && exponent > 0 && (1 - base) * f64(exponent) > 746) return 0;
  if (exponent <= 0 || exponent >= 1 << 20) return libm::pow(base, f64(exponent));
  f64 power = base, error = 0;
  const u32 count = u32(exponent);
  // The conversion is exact, so a float's exponent field gives the highest bit.
  const int top = int(bitcast<u32>(f32(count)) >> 23) - 127;
  for (u32 bit = (1u << top) >> 1; bit != 0; bit >>= 1) {
    const f64 square = rounded_product(power, power);
    error = fma(power + power, error, fma(power, power, -square));
    power = square;
    if (count & bit) {
      power = rounded_product(square, base);
      error = fma(error, base, fma(square, base, -power));
    }
  }
  return power != 0 && isfinite(error) ? power + error : power;
}

// Python's remainder, with the sign of b.
template <typename R, require<is_real<R>> = 0>
KG_FUNCTION R remainder(R a, R b) {
  const R rest = fmod(a, b);
  if (rest == 0) return copysign(R(0), b);
  return (rest < 0) != (b < 0) ? rest + b : rest;
}

// The quotient that goes with remainder(). floor(a / b) is one too many when a / b rounds up to a
// whole number, as 1 / 0.1 does.
template <typename R, require<is_real<R>> = 0>
KG_FUNCTION R floor_divide(R a, R b) {
  if (b == 0) return a / b;
  const R rest = fmod(a, b);
  const bool borrow = rest != 0 && (rest < 0) != (b < 0);
  const R nearly_whole = (a - rest) / b - R(borrow);
  if (nearly_whole == 0) return signbit(a) != signbit(b) ? -R(0) : R(0);
  const R whole = floor(nearly_whole);
  return nearly_whole - whole > R(0.5) ? whole + 1 : whole;
}

template <typename R, require<is_real<R>> = 0>
KG_FUNCTION R ldexp(R x, i64 exponent) {
  constexpr i64 limit = 4096;  // enough to take any double to zero or infinity
  return libm::ldexp(x, int(exponent < -limit ? -limit : exponent > limit ? limit : exponent));
}

// These two take x as it is stored, since their answers depend on its format.
template <typename T, require<is_float<T>> = 0>
KG_FUNCTION bool isnormal(T x) {
  using Format = format_t<T>;
  using Bits = typename Format::Bits;
  const Bits magnitude = bitcast<Bits>(x) & (Format::sign_bit - 1);
  return magnitude >= Format::min_normal_bits && magnitude <= Format::max_finite_bits;
}

// The 8-bit types saturate here too: a finite value never steps to infinity or NaN.
template <typename T, typename Towards, require<is_float<T> && is_float<Towards>> = 0>
KG_FUNCTION T nextafter(T x, Towards towards) {
  using Format = format_t<T>;
  using Bits = typename Format::Bits;
  const real_t<T, Towards> from = widen(x), to = widen(towards);
  if (isnan(from) || isnan(to)) return bitcast<T>(Format::nan_bits);
  if (from == 0) return bitcast<T>(Bits((signbit(to) ? Format::sign_bit : 0) | (to != 0)));
  if (from == to) return x;
  const Bits bits = bitcast<Bits>(x);
  const bool outwards = (from < to) == (from > 0);
  if (sizeof(T) == 1 && outwards && (bits & ~Format::sign_bit) == Format::max_finite_bits) return x;
  return bitcast<T>(Bits(outwards ? bits + 1 : bits - 1));
}

}  // namespace kg
