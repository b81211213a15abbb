// kgen:4696b7c28960b901 (a checksum: kgen build will not overwrite edits without --force)
// The element types: how they combine, and how one becomes another.
#pragma once

#include "small_floats.cuh"
#include "traits.cuh"

namespace kg {

// A formula's complex arithmetic is written out in parts; these operators are for the kernels.
template <typename R>
struct alignas(2 * sizeof(R)) Complex {
  using Real = R;
  R real, imag;

  Complex() = default;
  KG_FUNCTION constexpr Complex(R x, R y = 0) : real(x), imag(y) {}

  KG_FUNCTION Complex operator+(Complex w) const { return {real + w.real, imag + w.imag}; }
  KG_FUNCTION Complex operator-(Complex w) const { return {real - w.real, imag - w.imag}; }
  KG_FUNCTION Complex operator*(R scale) const { return {real * scale, imag * scale}; }
  KG_FUNCTION Complex operator*(Complex w) const {
    return {real * w.real - imag * w.imag, real * w.imag + imag * w.real};
  }
  KG_FUNCTION Complex& operator*=(Complex w) { return *this = *this * w; }
};

using c64 = Complex<f32>;
using c128 = Complex<f64>;

template <typename T>
inline constexpr bool is_complex = is_one_of<T, c64, c128>;

namespace detail {

template <typename T>
struct FormatOf {
  using type = conditional_t<is_same<T, f64>, Double, Single>;
};
template <typename Format>
struct FormatOf<SmallFloat<Format>> {
  using type = Format;
};

}  // namespace detail

template <typename Float>
using format_t = typename detail::FormatOf<Float>::type;

// Significant bits, the implied one included; 0 unless T is a float.
template <typename T>
inline constexpr int precision = is_float<T> ? format_t<T>::fraction_width + 1 : 0;

namespace detail {

template <typename A, typename B>
struct Promote {
  using Wider = conditional_t<is_same<A, bool> || (sizeof(B) > sizeof(A)), B, A>;
  using Unsigned = conditional_t<is_signed<A>, B, A>;
  // A signed type must be wider than an unsigned one to hold all of its values.
  static constexpr bool must_grow =
      is_signed<A> != is_signed<B> && !is_same<Unsigned, bool> && sizeof(Unsigned) == sizeof(Wider);
  using type = conditional_t<must_grow, signed_of_size<2 * sizeof(Wider)>, Wider>;
};

template <typename A, typename B>
struct Finer {
  using type = conditional_t<(precision<B> > precision<A>), B, A>;
};

template <template <typename, typename> class Combine, typename First, typename... Rest>
struct Fold {
  using type = First;
};
template <template <typename, typename> class Combine, typename A, typename B, typename... Rest>
struct Fold<Combine, A, B, Rest...> : Fold<Combine, typename Combine<A, B>::type, Rest...> {};

// Truncates, saturates at the integer's limits, and takes NaN to 0.
template <typename Integer, typename R>
KG_FUNCTION Integer saturate(R x) {
  constexpr Integer low = least<Integer>, high = greatest<Integer>;
#ifdef __CUDA_ARCH__
  // The hardware does all three, except that NaN is not 0 when either side has 64 bits.
  if constexpr (is_same<R, f32> && sizeof(Integer) <= 4) {
    if constexpr (is_signed<Integer>) {
      return Integer(::max(::min(__float2int_rz(x), i32(high)), i32(low)));
    } else {
      return Integer(::min(__float2uint_rz(x), u32(high)));
    }
  } else
#endif
  {
    return x != x ? Integer(0) : x <= R(low) ? low : x >= R(high) ? high : Integer(x);
  }
}

}  // namespace detail

// The type in which floating-point arithmetic on Ts is done.
template <typename... Ts>
using real_t = conditional_t<is_one_of<f64, Ts...> || is_one_of<c128, Ts...>, f64, f32>;

template <typename... Ts>
using complex_t = Complex<real_t<Ts...>>;

// NumPy's promotion of integers and bools. No type holds both u64 and a signed one.
template <typename... Ts>
using promote_t = typename detail::Fold<detail::Promote, Ts...>::type;

// The float with the most significant bits.
template <typename... Ts>
using finest_t = typename detail::Fold<detail::Finer, Ts...>::type;

// How a scalar declared with the type T is passed to a kernel.
template <typename T>
using scalar_t = conditional_t<is_float<T>, f64, T>;

// T, unless it is a float that only stores.
template <typename T>
using operand_t = conditional_t<is_float<T>, real_t<T>, T>;

// Never defined. It stands for a constant that has no default, so that the source still compiles
// until a kernel that needs the value is instantiated.
__host__ __device__ int constant_needs_a_value();

// The greatest and the least finite value of T.
template <typename T>
KG_FUNCTION operand_t<T> highest() {
  if constexpr (is_float<T>) {
    return bitcast<T>(format_t<T>::max_finite_bits);
  } else {
    return greatest<T>;
  }
}

template <typename T>
KG_FUNCTION operand_t<T> lowest() {
  if constexpr (is_float<T>) {
    return -highest<T>();
  } else {
    return least<T>;
  }
}

template <typename T>
KG_FUNCTION real_t<T> widen(T x) {
  return real_t<T>(x);
}

// To a float: one rounding, to nearest even. Float to integer: truncates and saturates, and NaN
// gives 0. Integer to integer: wraps. To the same type: the same bits.
template <typename To, typename From>
KG_FUNCTION To cast(From x) {
  if constexpr (is_same<To, From>) {
    return x;
  } else if constexpr (is_same<To, bool>) {
    return x != 0;
  } else if constexpr (is_integer<To> && is_float<From>) {
    return detail::saturate<To>(widen(x));
  } else {
    return To(x);
  }
}

}  // namespace kg
