// CUDA's intrinsics. The approximate ones are accurate here: only a GPU shows their error.
#pragma once

#include "maths.h"

#define KG_HOST_LOAD(name) \
  template <typename T>    \
  T name(const T* address) { return *address; }

#define KG_HOST_STORE(name)         \
  template <typename T, typename V> \
  void name(T* address, V value) { *address = value; }

KG_HOST_LOAD(__ldg) KG_HOST_LOAD(__ldca) KG_HOST_LOAD(__ldcg) KG_HOST_LOAD(__ldcs)
KG_HOST_LOAD(__ldlu) KG_HOST_LOAD(__ldcv)
KG_HOST_STORE(__stwb) KG_HOST_STORE(__stcg) KG_HOST_STORE(__stcs) KG_HOST_STORE(__stwt)
#undef KG_HOST_LOAD
#undef KG_HOST_STORE

[[noreturn]] inline void __trap() { __builtin_trap(); }

// Integers

inline unsigned __umulhi(unsigned a, unsigned b) { return (unsigned long long)a * b >> 32; }
inline int __mulhi(int a, int b) { return (long long)a * b >> 32; }
inline long long __mul64hi(long long a, long long b) { return (__int128)a * b >> 64; }
inline unsigned long long __umul64hi(unsigned long long a, unsigned long long b) {
  return (unsigned __int128)a * b >> 64;
}

inline int __mul24(int a, int b) { return (a << 8 >> 8) * (b << 8 >> 8); }
inline unsigned __umul24(unsigned a, unsigned b) { return (a & 0xffffff) * (b & 0xffffff); }
inline int __hadd(int a, int b) { return ((long long)a + b) >> 1; }
inline int __rhadd(int a, int b) { return ((long long)a + b + 1) >> 1; }
inline unsigned __uhadd(unsigned a, unsigned b) { return ((long long)a + b) >> 1; }
inline unsigned __urhadd(unsigned a, unsigned b) { return ((long long)a + b + 1) >> 1; }
inline unsigned __sad(int a, int b, unsigned sum) { return sum + max(a, b) - min(a, b); }
inline unsigned __usad(unsigned a, unsigned b, unsigned sum) { return sum + max(a, b) - min(a, b); }

inline int __popc(unsigned x) { return __builtin_popcount(x); }
inline int __popcll(unsigned long long x) { return __builtin_popcountll(x); }
inline int __clz(int x) { return x ? __builtin_clz(x) : 32; }
inline int __clzll(long long x) { return x ? __builtin_clzll(x) : 64; }
inline int __ffs(int x) { return __builtin_ffs(x); }
inline int __ffsll(long long x) { return __builtin_ffsll(x); }

inline unsigned long long __brevll(unsigned long long x) {
  unsigned long long reversed = 0;
  for (int bit = 0; bit < 64; ++bit) reversed = reversed << 1 | (x >> bit & 1);
  return reversed;
}
inline unsigned __brev(unsigned x) { return __brevll(x) >> 32; }

inline unsigned __funnelshift_rc(unsigned low, unsigned high, unsigned shift) {
  return ((unsigned long long)high << 32 | low) >> min(shift, 32u);
}
inline unsigned __funnelshift_lc(unsigned low, unsigned high, unsigned shift) {
  return __funnelshift_rc(low, high, 32 - min(shift, 32u));
}
inline unsigned __funnelshift_r(unsigned low, unsigned high, unsigned shift) {
  return __funnelshift_rc(low, high, shift % 32);
}
inline unsigned __funnelshift_l(unsigned low, unsigned high, unsigned shift) {
  return __funnelshift_lc(low, high, shift % 32);
}

inline unsigned __byte_perm(unsigned low, unsigned high, unsigned selector) {
  const unsigned long long bytes = (unsigned long long)high << 32 | low;
  unsigned result = 0;
  for (int i = 0; i < 4; ++i) result |= (bytes >> 8 * (selector >> 4 * i & 7) & 0xff) << 8 * i;
  return result;
}

// Floats

inline float __expf(float x) { return expf(x); }
inline float __exp10f(float x) { return exp10f(x); }
inline float __logf(float x) { return logf(x); }
inline float __log2f(float x) { return log2f(x); }
inline float __log10f(float x) { return log10f(x); }
inline float __sinf(float x) { return sinf(x); }
inline float __cosf(float x) { return cosf(x); }
inline float __tanf(float x) { return tanf(x); }
inline float __tanhf(float x) { return tanhf(x); }
inline void __sincosf(float x, float* sine, float* cosine) { sincosf(x, sine, cosine); }
inline float __powf(float x, float y) { return x < 0 ? __builtin_nanf("") : powf(x, y); }
inline float __fdividef(float x, float y) { return fabsf(y) > 0x1p126f ? x * (0 / y) : x / y; }
inline float __saturatef(float x) { return x > 0 ? (x < 1 ? x : 1) : 0; }
inline float __frsqrt_rn(float x) { return rsqrtf(x); }
inline float __fmaf_rn(float x, float y, float z) { return fmaf(x, y, z); }
inline double __fma_rn(double x, double y, double z) { return fma(x, y, z); }

#define KG_HOST_ARITHMETIC(prefix, T)                 \
  inline T prefix##add_rn(T x, T y) { return x + y; } \
  inline T prefix##sub_rn(T x, T y) { return x - y; } \
  inline T prefix##mul_rn(T x, T y) { return x * y; } \
  inline T prefix##div_rn(T x, T y) { return x / y; } \
  inline T prefix##rcp_rn(T x) { return 1 / x; }      \
  inline T prefix##sqrt_rn(T x) { return sqrt(x); }

KG_HOST_ARITHMETIC(__f, float) KG_HOST_ARITHMETIC(__d, double)
#undef KG_HOST_ARITHMETIC

// Conversions

#define KG_HOST_BITCAST(name, To, From)      \
  inline To name(From from) {                \
    To to;                                   \
    __builtin_memcpy(&to, &from, sizeof to); \
    return to;                               \
  }

KG_HOST_BITCAST(__float_as_int, int, float)
KG_HOST_BITCAST(__float_as_uint, unsigned, float)
KG_HOST_BITCAST(__int_as_float, float, int)
KG_HOST_BITCAST(__uint_as_float, float, unsigned)
KG_HOST_BITCAST(__double_as_longlong, long long, double)
KG_HOST_BITCAST(__longlong_as_double, double, long long)
#undef KG_HOST_BITCAST

inline int __double2hiint(double x) { return __double_as_longlong(x) >> 32; }
inline int __double2loint(double x) { return __double_as_longlong(x); }
inline double __hiloint2double(int high, int low) {
  return __longlong_as_double((unsigned long long)high << 32 | unsigned(low));
}
inline float __double2float_rn(double x) { return x; }

namespace kg_host {

// As PTX's cvt, which turns NaN into 0 from 32 bits to 32 bits, and else into the top bit alone.
template <typename Integer, typename Float>
Integer saturate(Float whole) {
  constexpr Integer top_bit = Integer(1ull << (8 * sizeof(Integer) - 1));
  constexpr Integer lowest = top_bit < 0 ? top_bit : 0, highest = ~lowest;
  if (whole != whole) return sizeof(Integer) == 4 && sizeof(Float) == 4 ? 0 : top_bit;
  return whole <= double(lowest) ? lowest : whole >= double(highest) ? highest : Integer(whole);
}

}  // namespace kg_host

#define KG_HOST_CONVERT(Float, name, T)                                                \
  inline T __##Float##2##name##_rn(Float x) { return kg_host::saturate<T>(rint(x)); }  \
  inline T __##Float##2##name##_rz(Float x) { return kg_host::saturate<T>(trunc(x)); } \
  inline T __##Float##2##name##_ru(Float x) { return kg_host::saturate<T>(ceil(x)); }  \
  inline T __##Float##2##name##_rd(Float x) { return kg_host::saturate<T>(floor(x)); } \
  inline Float __##name##2##Float##_rn(T x) { return x; }

KG_HOST_CONVERT(float, int, int) KG_HOST_CONVERT(float, uint, unsigned)
KG_HOST_CONVERT(float, ll, long long) KG_HOST_CONVERT(float, ull, unsigned long long)
KG_HOST_CONVERT(double, int, int) KG_HOST_CONVERT(double, uint, unsigned)
KG_HOST_CONVERT(double, ll, long long) KG_HOST_CONVERT(double, ull, unsigned long long)
#undef KG_HOST_CONVERT
