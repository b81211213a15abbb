// kgen:6671051efdd35643 (a checksum: kgen build will not overwrite edits without --force)
// What the author's own C expects of <stdint.h>, <limits.h>, <float.h> and <math.h>. nvcc has those
// headers and NVRTC has none, so without this the same spec would compile on only one of them.
#pragma once

#include "traits.cuh"

#ifdef __CUDACC_RTC__
using int8_t = signed char;
using int16_t = short;
using int32_t = int;
using int64_t = long;
using uint8_t = unsigned char;
using uint16_t = unsigned short;
using uint32_t = unsigned int;
using uint64_t = unsigned long;
using intptr_t = long;
using uintptr_t = unsigned long;

#define INT8_MAX 127
#define INT8_MIN (-128)
#define UINT8_MAX 255
#define INT16_MAX 32767
#define INT16_MIN (-32768)
#define UINT16_MAX 65535
#define INT32_MAX 2147483647
#define INT32_MIN (-INT32_MAX - 1)
#define UINT32_MAX 4294967295U
#define INT64_MAX 9223372036854775807L
#define INT64_MIN (-INT64_MAX - 1)
#define UINT64_MAX 18446744073709551615UL
#define INT_MAX INT32_MAX
#define INT_MIN INT32_MIN
#define UINT_MAX UINT32_MAX
#define LLONG_MAX 9223372036854775807LL
#define LLONG_MIN (-LLONG_MAX - 1)
#define ULLONG_MAX 18446744073709551615ULL

#define FLT_EPSILON 0x1p-23f
#define FLT_MIN 0x1p-126f
#define FLT_MAX 0x1.fffffep127f
#define DBL_EPSILON 0x1p-52
#define DBL_MIN 0x1p-1022
#define DBL_MAX 0x1.fffffffffffffp1023
#else
#include <float.h>
#include <limits.h>
#include <stdint.h>
#endif

#if defined(__CUDACC_RTC__) || defined(KG_HOST_SHIM)
#define INFINITY (kg::inf<float>)
#define NAN (kg::nan<float>)
#define M_E 2.7182818284590452354
#define M_LOG2E 1.4426950408889634074
#define M_LOG10E 0.43429448190325182765
#define M_LN2 0.69314718055994530942
#define M_LN10 2.30258509299404568402
#define M_PI 3.14159265358979323846
#define M_PI_2 1.57079632679489661923
#define M_PI_4 0.78539816339744830962
#define M_1_PI 0.31830988618379067154
#define M_2_PI 0.63661977236758134308
#define M_2_SQRTPI 1.12837916709551257390
#define M_SQRT2 1.41421356237309504880
#define M_SQRT1_2 0.70710678118654752440
#endif

// C takes sqrt(2) and fmax(x, 0.0), and CUDA's compilers do not. The mixed ones are templates so
// that they need a true double, and make no other call ambiguous.
#define KG_OF_INTEGER(name)                                                           \
  __device__ __forceinline__ double name(int x) { return name(double(x)); }           \
  __device__ __forceinline__ double name(long long x) { return name(double(x)); }

#define KG_OF_MIXED(name)                                                             \
  template <typename B, kg::require<kg::is_same<B, double>> = 0>                      \
  __device__ __forceinline__ double name(float a, B b) { return name(double(a), b); } \
  template <typename A, kg::require<kg::is_same<A, double>> = 0>                      \
  __device__ __forceinline__ double name(A a, float b) { return name(a, double(b)); }

KG_OF_INTEGER(fabs) KG_OF_INTEGER(sqrt) KG_OF_INTEGER(rsqrt) KG_OF_INTEGER(cbrt)
KG_OF_INTEGER(exp) KG_OF_INTEGER(exp2) KG_OF_INTEGER(log) KG_OF_INTEGER(log2) KG_OF_INTEGER(log10)
KG_OF_INTEGER(sin) KG_OF_INTEGER(cos) KG_OF_INTEGER(acos) KG_OF_INTEGER(atan)
KG_OF_MIXED(atan2) KG_OF_MIXED(fdim) KG_OF_MIXED(fmax) KG_OF_MIXED(fmin) KG_OF_MIXED(fmod)
KG_OF_MIXED(hypot) KG_OF_MIXED(pow) KG_OF_MIXED(remainder)

#undef KG_OF_MIXED
#undef KG_OF_INTEGER
