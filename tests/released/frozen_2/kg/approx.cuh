// kgen:dfdbfd933d913ce2 (a checksum: kgen build will not overwrite edits without --force)
// The GPU's approximate instructions, with the error bounds of the PTX manual.
//
// An _ftz form is one instruction, and takes subnormal operands and results as zero. The others
// spend about three more on scaling them. The host twins flush alike but are otherwise accurate.
#pragma once

#include "libm.cuh"

#ifdef __CUDA_ARCH__
#define KG_APPROX(name, instruction, host_twin)          \
  KG_FUNCTION float name(float x) {                      \
    float result;                                        \
    asm(instruction " %0, %1;" : "=f"(result) : "f"(x)); \
    return result;                                       \
  }
#else
#define KG_APPROX(name, instruction, host_twin) \
  KG_FUNCTION float name(float x) { return host_twin; }
#endif

namespace kg::approx {

KG_FUNCTION float flush(float x) { return libm::fabs(x) < 0x1p-126f ? libm::copysign(0.0f, x) : x; }

// Within 2 ulps.
KG_APPROX(exp2, "ex2.approx.f32", libm::exp2(x))
KG_APPROX(exp2_ftz, "ex2.approx.ftz.f32", flush(libm::exp2(x)))

// Within 2^-22: absolute for x in (0.5, 2), relative elsewhere.
KG_APPROX(log2, "lg2.approx.f32", libm::log2(x))
KG_APPROX(log2_ftz, "lg2.approx.ftz.f32", libm::log2(flush(x)))

// Within 1 ulp.
KG_APPROX(reciprocal_ftz, "rcp.approx.ftz.f32", flush(1.0f / flush(x)))

// Within about 2^-23, relative.
KG_APPROX(sqrt, "sqrt.approx.f32", libm::sqrt(x))
KG_APPROX(sqrt_ftz, "sqrt.approx.ftz.f32", libm::sqrt(flush(x)))
KG_APPROX(rsqrt, "rsqrt.approx.f32", libm::rsqrt(x))

// Within 2^-11, relative. One instruction, which passes a subnormal through.
KG_APPROX(tanh, "tanh.approx.f32", libm::tanh(x))

// Within 2 ulps over the whole range, with no branch.
KG_FUNCTION float divide(float a, float b) {
#ifdef __CUDA_ARCH__
  float quotient;
  asm("div.full.f32 %0, %1, %2;" : "=f"(quotient) : "f"(a), "f"(b));
  return quotient;
#else
  return a / b;
#endif
}

}  // namespace kg::approx

#undef KG_APPROX
