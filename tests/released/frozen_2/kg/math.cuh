// kgen:f3c35f19bba919f3 (a checksum: kgen build will not overwrite edits without --force)
// All of a formula's arithmetic. The functions here are chosen by the precision of their result.
//
// exp(x) is the library's function. exp<Result>(x) says which type the value is finally stored in,
// and for a float argument and a 16- or 8-bit float Result it may be a faster form.
#pragma once

#include "approx.cuh"
#include "fast_math.cuh"
#include "floats.cuh"
#include "integers.cuh"
#include "libm.cuh"
#include "types.cuh"

namespace kg {
namespace detail {

template <typename Result, typename R>
inline constexpr bool wants_fast = is_same<R, float> && is_float<Result> && sizeof(Result) <= 2;

// Out of line: unrolled into a loop, the library's reduction of huge angles is most of its code.
template <bool Cosine>
__host__ __device__
#ifdef __CUDA_ARCH__
    __noinline__
#endif
    float sinusoid_of_huge(float x) {
  return Cosine ? libm::cos(x) : libm::sin(x);
}

template <bool Cosine>
KG_FUNCTION float sinusoid(float x) {
  const float usual = Cosine ? fast::cos(x) : fast::sin(x);
  return abs(x) > fast::max_angle ? sinusoid_of_huge<Cosine>(x) : usual;
}

}  // namespace detail

#define KG_UNARY(name, fast_form)                                       \
  template <typename Result = f64, typename R, require<is_real<R>> = 0> \
  KG_FUNCTION R name(R x) {                                             \
    if constexpr (detail::wants_fast<Result, R>) {                      \
      return fast_form;                                                 \
    } else {                                                            \
      return libm::name(x);                                             \
    }                                                                   \
  }

#define KG_BINARY(name, full_form, fast_form)                           \
  template <typename Result = f64, typename R, require<is_real<R>> = 0> \
  KG_FUNCTION R name(R a, R b) {                                        \
    if constexpr (detail::wants_fast<Result, R>) {                      \
      return fast_form;                                                 \
    } else {                                                            \
      return full_form;                                                 \
    }                                                                   \
  }

#define KG_LIBRARY_ONLY(name)                                                              \
  template <typename Result = f64, typename R, typename... Other, require<is_real<R>> = 0> \
  KG_FUNCTION R name(R x, Other... other) {                                                \
    return libm::name(x, other...);                                                        \
  }

// Within a few f32 ulps, subnormals included, so that cancellation may follow.
KG_UNARY(sqrt, approx::sqrt(x))
KG_UNARY(rsqrt, approx::rsqrt(x))
KG_UNARY(exp, fast::exp(x))
KG_UNARY(exp2, approx::exp2(x))
KG_BINARY(divide, a / b, approx::divide(a, b))
// For |b| in [2^-100, 2^100], or NaN.
KG_BINARY(divide_tame, a / b, a * approx::reciprocal_ftz(b))

// Within an eighth of Result's ulp, as a relative error: cancellation must not follow.
KG_UNARY(expm1, fast::expm1(x))
KG_UNARY(log, fast::log(x))
KG_UNARY(log2, fast::log2(x))
KG_UNARY(log10, fast::log10(x))
KG_UNARY(log1p, fast::log1p(x))
KG_UNARY(sin, detail::sinusoid<false>(x))
KG_UNARY(cos, detail::sinusoid<true>(x))
KG_UNARY(sinh, fast::sinh(x))
KG_UNARY(cosh, fast::cosh(x))
KG_UNARY(tanh, precision<Result> <= 8 ? approx::tanh(x) : fast::tanh(x))
KG_UNARY(asinh, fast::asinh(x))
KG_UNARY(acosh, fast::acosh(x))
KG_UNARY(atanh, fast::atanh(x))
KG_UNARY(erf, fast::erf(x))
KG_UNARY(erfc, fast::erfc(x))
// Testing for equality keeps two like infinities from being subtracted.
KG_BINARY(logaddexp,
          a == b ? a + R(0.6931471805599453) : maximum(a, b) + libm::log1p(libm::exp(-abs(a - b))),
          fast::logaddexp(a, b))

KG_LIBRARY_ONLY(cbrt)
KG_LIBRARY_ONLY(exp10)
KG_LIBRARY_ONLY(tan)
KG_LIBRARY_ONLY(asin)
KG_LIBRARY_ONLY(acos)
KG_LIBRARY_ONLY(atan)
KG_LIBRARY_ONLY(lgamma)
KG_LIBRARY_ONLY(tgamma)
KG_LIBRARY_ONLY(atan2)
KG_LIBRARY_ONLY(hypot)
KG_LIBRARY_ONLY(pow)

#undef KG_LIBRARY_ONLY
#undef KG_BINARY
#undef KG_UNARY

}  // namespace kg
