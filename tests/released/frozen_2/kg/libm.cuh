// kgen:94cdc47024473f84 (a checksum: kgen build will not overwrite edits without --force)
// The C maths library, overloaded for float and double: CUDA's on the device, and the compiler's
// built-ins, which need no header, on the host.
#pragma once

#include "traits.cuh"

#ifdef __CUDA_ARCH__
#define KG_LIBM(name) ::name
#else
#define KG_LIBM(name) __builtin_##name
#endif

#define KG_UNARY(name)                                            \
  KG_FUNCTION float name(float x) { return KG_LIBM(name##f)(x); } \
  KG_FUNCTION double name(double x) { return KG_LIBM(name)(x); }

#define KG_BINARY(name)                                                       \
  KG_FUNCTION float name(float a, float b) { return KG_LIBM(name##f)(a, b); } \
  KG_FUNCTION double name(double a, double b) { return KG_LIBM(name)(a, b); }

namespace kg::libm {

KG_UNARY(fabs) KG_UNARY(floor) KG_UNARY(ceil) KG_UNARY(trunc) KG_UNARY(rint)
KG_UNARY(sqrt) KG_UNARY(cbrt)
KG_UNARY(exp) KG_UNARY(exp2) KG_UNARY(expm1)
KG_UNARY(log) KG_UNARY(log2) KG_UNARY(log10) KG_UNARY(log1p)
KG_UNARY(sin) KG_UNARY(cos) KG_UNARY(tan) KG_UNARY(asin) KG_UNARY(acos) KG_UNARY(atan)
KG_UNARY(sinh) KG_UNARY(cosh) KG_UNARY(tanh) KG_UNARY(asinh) KG_UNARY(acosh) KG_UNARY(atanh)
KG_UNARY(erf) KG_UNARY(erfc) KG_UNARY(lgamma) KG_UNARY(tgamma)
KG_BINARY(copysign) KG_BINARY(fdim) KG_BINARY(fmod)
KG_BINARY(atan2) KG_BINARY(hypot) KG_BINARY(pow)

KG_FUNCTION float fma(float a, float b, float c) { return KG_LIBM(fmaf)(a, b, c); }
KG_FUNCTION double fma(double a, double b, double c) { return KG_LIBM(fma)(a, b, c); }
KG_FUNCTION float ldexp(float x, int exponent) { return KG_LIBM(ldexpf)(x, exponent); }
KG_FUNCTION double ldexp(double x, int exponent) { return KG_LIBM(ldexp)(x, exponent); }

#ifdef __CUDA_ARCH__
KG_UNARY(rsqrt) KG_UNARY(exp10) KG_BINARY(fmin) KG_BINARY(fmax)
#else
template <typename R>
KG_FUNCTION R rsqrt(R x) { return R(1 / sqrt(double(x))); }
template <typename R>
KG_FUNCTION R exp10(R x) { return pow(R(10), x); }

// As on the device, -0 is less than +0 and a signalling NaN is ignored like any other.
template <typename R>
KG_FUNCTION R fmin(R a, R b) { return b != b || a < b || (a == b && __builtin_signbit(a)) ? a : b; }
template <typename R>
KG_FUNCTION R fmax(R a, R b) { return b != b || a > b || (a == b && __builtin_signbit(b)) ? a : b; }
#endif

}  // namespace kg::libm

#undef KG_BINARY
#undef KG_UNARY
#undef KG_LIBM
