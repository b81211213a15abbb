// kgen:c9132ee9771ab0a3 (a checksum: kgen build will not overwrite edits without --force)
// Branch-free forms for results stored in 16 bits or fewer, where the library's functions would
// make a kernel wait on arithmetic rather than on memory.
//
// Each has a relative error under 2^-14, an eighth of an f16 ulp, for every float argument, and
// gives what the library gives for zeros, infinities and NaN. Close to a function's zero, where
// the approximate instructions' absolute error would swamp it, a Taylor series takes over. The
// other polynomials are minimax fits of the function's relative error, by Lawson's iteration.
#pragma once

#include "approx.cuh"
#include "floats.cuh"

namespace kg::fast {

inline constexpr float ln_2 = 0.693147181f;
inline constexpr float log2_e = 1.44269504f;

// c0 + c1 x + c2 x^2 + ...
template <typename... Higher>
KG_FUNCTION float polynomial([[maybe_unused]] float x, float c0, Higher... higher) {
  if constexpr (sizeof...(Higher) == 0) {
    return c0;
  } else {
    return fma(polynomial(x, higher...), x, c0);
  }
}

// Within a few f32 ulps, but for the rounding of the exponent. Squaring a root reaches the
// subnormals for one multiplication, where the instruction's own scaling takes three steps.
KG_FUNCTION float exp(float x) {
  const float root = approx::exp2_ftz(x * (log2_e / 2));
  return root * root;
}

KG_FUNCTION float expm1(float x) {
  const float series = x * polynomial(x, 1.0f, 1.0f / 2, 1.0f / 6);
  const float direct = approx::exp2_ftz(x * log2_e) - 1.0f;
  return abs(x) < 1.0f / 16 ? series : direct;
}

// log(x) in the base where log(2) is `of_two`.
KG_FUNCTION float log_scaled(float x, float of_two) {
  const float d = x - 1.0f, slope = of_two * log2_e;
  const float series = d * polynomial(d, slope, -slope / 2, slope / 3);
  const float direct = approx::log2(x) * of_two;
  return abs(d) < 1.0f / 32 ? series : direct;
}

KG_FUNCTION float log(float x) { return log_scaled(x, ln_2); }
KG_FUNCTION float log2(float x) { return log_scaled(x, 1.0f); }
KG_FUNCTION float log10(float x) { return log_scaled(x, 0.301029996f); }

KG_FUNCTION float log1p(float x) {
  const float series = x * polynomial(x, 1.0f, -1.0f / 2, 1.0f / 3);
  const float direct = approx::log2_ftz(1.0f + x) * ln_2;
  return abs(x) < 1.0f / 32 ? series : direct;
}

// The two terms cancel where the result crosses zero, in the library's form as well. So the second
// is kept to a few f32 ulps, by a fit of log1p on [0, 1], and the bound is relative to it.
KG_FUNCTION float logaddexp(float a, float b) {
  const float ratio = exp(fmin(-abs(a - b), 0.0f));  // fmin drops the NaN of inf - inf
  const float slope = polynomial(ratio, 1.0f, -0.4999818f, 0.33284044f, -0.24536757f, 0.17846915f,
                                 -0.10901881f, 0.044983767f, -0.008778157f);
  return fma(ratio, slope, maximum(a, b));
}

// e^x / 2, which stays finite a little longer than e^x.
KG_FUNCTION float half_exp(float x) { return approx::exp2_ftz(fma(x, log2_e, -1.0f)); }

KG_FUNCTION float sinh(float x) {
  const float series = x * polynomial(x * x, 1.0f, 1.0f / 6);
  const float direct = half_exp(x) - half_exp(-x);
  return abs(x) < 1.0f / 8 ? series : direct;
}

KG_FUNCTION float cosh(float x) { return half_exp(x) + half_exp(-x); }

KG_FUNCTION float tanh(float x) {
  const float series = x * polynomial(x * x, 1.0f, -1.0f / 3);
  const float share = approx::reciprocal_ftz(1.0f + approx::exp2_ftz(x * (2 * log2_e)));
  return abs(x) < 1.0f / 16 ? series : fma(share, -2.0f, 1.0f);
}

// The t >= 0 with this sinh and cosh: the log of their sum, halved first so as not to overflow.
KG_FUNCTION float hyperbolic_angle(float sinh_t, float cosh_t) {
  const float series = sinh_t * polynomial(sinh_t * sinh_t, 1.0f, -1.0f / 6);
  const float direct = fma(approx::log2_ftz(fma(0.5f, sinh_t, 0.5f * cosh_t)), ln_2, ln_2);
  return abs(sinh_t) < 1.0f / 16 ? series : direct;
}

KG_FUNCTION float asinh(float x) {
  // The bound takes over when the square overflows.
  const float cosh_t = fmin(approx::sqrt_ftz(fma(x, x, 1.0f)), abs(x) + 1.0f);
  return copysign(hyperbolic_angle(abs(x), cosh_t), x);
}

KG_FUNCTION float acosh(float x) {
  // Likewise; and for x <= -1 it makes the logarithm NaN.
  return hyperbolic_angle(minimum(approx::sqrt_ftz(fma(x, x, -1.0f)), x), x);
}

KG_FUNCTION float atanh(float x) {
  const float series = x * polynomial(x * x, 1.0f, 1.0f / 3);
  const float direct = (approx::log2_ftz(1.0f + x) - approx::log2_ftz(1.0f - x)) * (ln_2 / 2);
  return abs(x) < 1.0f / 16 ? series : direct;
}

// The fit is of log2(erfc(a)) on [1/16, 4], and falls without bound beyond.
KG_FUNCTION float erf(float x) {
  const float a = abs(x);
  const float series = x * polynomial(x * x, 1.12837917f, -1.12837917f / 3);
  const float exponent =
      a * polynomial(a, -1.6279082f, -0.9183763f, -0.14893728f, 0.02979752f, -0.002996164f);
  const float direct = copysign(1.0f - approx::exp2_ftz(exponent), x);
  return a < 1.0f / 16 ? series : direct;
}

// The fit is of log2(erfc(a)) / 2 up to 10.06, where erfc underflows, and falls without bound
// beyond. Squaring the root reaches the subnormals for one multiplication.
KG_FUNCTION float erfc(float x) {
  const float a = abs(x);
  const float root = approx::exp2_ftz(
      a * polynomial(a, -0.81366515f, -0.45962384f, -0.075264744f, 0.016719544f, -0.0026893078f,
                     0.00029751568f, -2.1252536e-05f, 8.774404e-07f, -1.5847402e-08f));
  return x < 0.0f ? fma(-root, root, 2.0f) : root * root;
}

// sin and cos hold only up to here, which is past f16's range.
inline constexpr float max_angle = 65536.0f;

// Adding this rounds to a whole number, whose parity is then the sum's last bit.
inline constexpr float rounder = 0x1.8p23f;

// sin(x - turns * pi), negated if `parity` is odd. With pi in three parts the difference keeps its
// relative accuracy beside each zero. The fit is on [0, 1.59].
KG_FUNCTION float reduced_sin(float x, float turns, u32 parity) {
  float r = fma(turns, -0x1.921fb4p+1f, x);
  r = fma(turns, -0x1.4442d0p-23f, r);
  r = fma(turns, -0x1.846988p-47f, r);
  const float sine = r * polynomial(r * r, 1.0f, -0.1666579f, 0.008313307f, -0.00018510199f);
  return bitcast<float>(bitcast<u32>(sine) ^ (parity << 31));
}

KG_FUNCTION float sin(float x) {
  const float shifted = fma(x, 0.318309886f, rounder);
  return reduced_sin(x, shifted - rounder, bitcast<u32>(shifted));
}

KG_FUNCTION float cos(float x) {
  const float shifted = fma(x, 0.318309886f, 0.5f) + rounder;
  return reduced_sin(x, (shifted - rounder) - 0.5f, bitcast<u32>(shifted));
}

}  // namespace kg::fast
