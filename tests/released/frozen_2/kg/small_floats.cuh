// kgen:656e07bea33ced1b (a checksum: kgen build will not overwrite edits without --force)
// The 16- and 8-bit floats. They only store: arithmetic on them converts to float.
//
// Narrowing rounds once, to nearest even. The 16-bit types overflow to infinity; the 8-bit ones
// saturate, as the hardware's conversion does. NaN stays NaN, though not its payload.
#pragma once

#include "traits.cuh"

namespace kg {

// The layout of a sign, an exponent and a fraction. Constants named *_bits are magnitudes.
template <int ExponentWidth, int FractionWidth>
struct FloatFormat {
  using Bits = unsigned_of_size<(1 + ExponentWidth + FractionWidth) / 8>;
  static constexpr int fraction_width = FractionWidth;
  static constexpr int bias = (1 << (ExponentWidth - 1)) - 1;
  // e4m3 spends its top exponent on numbers, but for one NaN.
  static constexpr bool has_infinity = ExponentWidth != 4;
  static constexpr Bits sign_bit = Bits(1) << (ExponentWidth + FractionWidth);
  static constexpr Bits min_normal_bits = Bits(1) << FractionWidth;
  static constexpr Bits max_finite_bits = sign_bit - (has_infinity ? min_normal_bits : 1) - 1;
  static constexpr Bits nan_bits = (max_finite_bits + 1) | (min_normal_bits >> 1);
};

namespace detail {

using E4M3 = FloatFormat<4, 3>;
using E5M2 = FloatFormat<5, 2>;
using Half = FloatFormat<5, 10>;
using BFloat = FloatFormat<8, 7>;
using Single = FloatFormat<8, 23>;
using Double = FloatFormat<11, 52>;

// The power of two whose last place, as a float, is worth Format's least subnormal. A sum with it
// has the subnormal's bits as its fraction, and the adder does the rounding.
template <typename Format>
inline constexpr u32 subnormal_anchor = u32(127 + 24 - Format::bias - Format::fraction_width) << 23;

template <typename Format>
KG_FUNCTION u32 encode_in_software(float x) {
  constexpr int dropped = 23 - Format::fraction_width;
  constexpr u32 rebias = u32(127 - Format::bias) << 23;
  constexpr u32 overflow = Format::max_finite_bits + (sizeof(typename Format::Bits) == 1 ? 0 : 1);
  const u32 sign = bitcast<u32>(x) >> 31 ? Format::sign_bit : 0;
  const u32 magnitude = bitcast<u32>(x) & ~Single::sign_bit;
  if (x != x) return sign | Format::nan_bits;
  if (magnitude < rebias + Single::min_normal_bits) {
    constexpr u32 anchor = subnormal_anchor<Format>;
    return sign | (bitcast<u32>(bitcast<float>(magnitude) + bitcast<float>(anchor)) - anchor);
  }
  const u32 odd = (magnitude >> dropped) & 1;
  const u32 rounded = (magnitude - rebias + (1u << (dropped - 1)) - 1 + odd) >> dropped;
  return sign | (rounded < overflow ? rounded : overflow);
}

template <typename Format>
KG_FUNCTION float decode_in_software(u32 bits) {
  constexpr u32 rebias = u32(127 - Format::bias) << 23;
  const u32 magnitude = bits & (Format::sign_bit - 1);
  u32 wide = (magnitude << (23 - Format::fraction_width)) + rebias;
  if (magnitude > Format::max_finite_bits) {
    const bool infinite = Format::has_infinity && magnitude == Format::max_finite_bits + 1;
    wide = infinite ? Single::max_finite_bits + 1 : Single::nan_bits;
  } else if (magnitude < Format::min_normal_bits) {
    constexpr u32 anchor = subnormal_anchor<Format>;
    wide = bitcast<u32>(bitcast<float>(anchor + magnitude) - bitcast<float>(anchor));
  }
  return bitcast<float>(wide | (bits & Format::sign_bit ? Single::sign_bit : 0));
}

template <typename Format>
KG_FUNCTION typename Format::Bits encode(float x) {
  return typename Format::Bits(encode_in_software<Format>(x));
}

template <typename Format>
KG_FUNCTION float decode(typename Format::Bits bits) {
  if constexpr (is_same<Format, BFloat>) {
    return bitcast<float>(u32(bits) << 16);
  } else if constexpr (is_same<Format, E5M2>) {
    return decode<Half>(u16(bits << 8));
  } else {
    return decode_in_software<Format>(bits);
  }
}

#ifdef __CUDA_ARCH__
template <>
KG_FUNCTION u16 encode<Half>(float x) {
  u16 bits;
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(x));
  return bits;
}

template <>
KG_FUNCTION float decode<Half>(u16 bits) {
  float x;
  asm("cvt.f32.f16 %0, %1;" : "=f"(x) : "h"(bits));
  return x;
}

// One permute for either half of a packed pair, where a shift takes two steps for the upper.
template <>
KG_FUNCTION float decode<BFloat>(u16 bits) {
  float x;
  asm("mov.b32 %0, {0, %1};" : "=f"(x) : "h"(bits));
  return x;
}

#if __CUDA_ARCH__ >= 800
// As for f16, the assembler merges two neighbours' conversions into one instruction.
template <>
KG_FUNCTION u16 encode<BFloat>(float x) {
  u16 bits;
  asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(bits) : "f"(x));
  return bits;
}
#endif

#if __CUDA_ARCH__ >= 890
template <>
KG_FUNCTION u8 encode<E4M3>(float x) {
  u16 pair;
  asm("cvt.rn.satfinite.e4m3x2.f32 %0, %1, %2;" : "=h"(pair) : "f"(0.0f), "f"(x));
  return u8(pair);
}

template <>
KG_FUNCTION u8 encode<E5M2>(float x) {
  u16 pair;
  asm("cvt.rn.satfinite.e5m2x2.f32 %0, %1, %2;" : "=h"(pair) : "f"(0.0f), "f"(x));
  return u8(pair);
}

template <>
KG_FUNCTION float decode<E4M3>(u8 bits) {
  u32 halves;
  asm("cvt.rn.f16x2.e4m3x2 %0, %1;" : "=r"(halves) : "h"(u16(bits)));
  return decode<Half>(u16(halves));
}
#endif
#endif  // __CUDA_ARCH__

// A float that narrows as x itself would. Rounding to nearest could land on a tie that x is not
// on, so an inexact value takes whichever neighbour is odd.
template <typename T>
KG_FUNCTION float round_to_odd(T x) {
  if constexpr (is_same<T, double>) {
    const float nearest = float(x);
    const bool above = nearest > x, below = nearest < x;
    if (!above && !below) return nearest;
    const bool overshot = x > 0 ? above : below;
    return bitcast<float>((bitcast<u32>(nearest) - overshot) | 1);
  } else if constexpr (is_integer<T> && sizeof(T) == 8) {
    // Past 2^53 the low 11 bits may not fit a double, so they fold into the next one up.
    const bool exact = x >> 53 == 0 || x >> 53 == T(-1);
    return round_to_odd(double(exact || (x & 0x7ff) == 0 ? x : (x & ~T(0x7ff)) | 0x800));
  } else if constexpr (is_integer<T> && sizeof(T) == 4) {
    return round_to_odd(double(x));
  } else {
    return float(x);
  }
}

}  // namespace detail

template <typename Format>
struct SmallFloat;

using f8e4m3 = SmallFloat<detail::E4M3>;
using f8e5m2 = SmallFloat<detail::E5M2>;
using f16 = SmallFloat<detail::Half>;
using bf16 = SmallFloat<detail::BFloat>;

template <typename T>
inline constexpr bool is_float = is_one_of<T, f8e4m3, f8e5m2, f16, bf16, f32, f64>;

template <typename Format>
struct SmallFloat {
  typename Format::Bits bits;

  SmallFloat() = default;

  template <typename T, require<is_float<T> || is_integer<T>> = 0>
  KG_FUNCTION SmallFloat(T x) {
    // An integer too long for a float is past the range of all formats but one.
    constexpr bool harmless = is_integer<T> && !is_same<Format, detail::BFloat>;
    bits = detail::encode<Format>(harmless ? float(x) : detail::round_to_odd(x));
  }

  KG_FUNCTION operator float() const { return detail::decode<Format>(bits); }

  template <typename T>
  KG_FUNCTION SmallFloat& operator+=(T x) { return *this = float(*this) + x; }
  template <typename T>
  KG_FUNCTION SmallFloat& operator-=(T x) { return *this = float(*this) - x; }
  template <typename T>
  KG_FUNCTION SmallFloat& operator*=(T x) { return *this = float(*this) * x; }
  template <typename T>
  KG_FUNCTION SmallFloat& operator/=(T x) { return *this = float(*this) / x; }
};

}  // namespace kg
