// CUDA's maths library, over the host's: the C names, their C++ overloads, and CUDA's additions.
#pragma once

#define KG_HOST_UNARY(name)        \
  extern "C" double name(double);  \
  extern "C" float name##f(float); \
  inline float name(float x) { return name##f(x); }

#define KG_HOST_BINARY(name)              \
  extern "C" double name(double, double); \
  extern "C" float name##f(float, float); \
  inline float name(float x, float y) { return name##f(x, y); }

#define KG_HOST_WITH(name, Second)         \
  extern "C" double name(double, Second);  \
  extern "C" float name##f(float, Second); \
  inline float name(float x, Second y) { return name##f(x, y); }

#define KG_HOST_TO_INTEGER(name, Integer) \
  extern "C" Integer name(double);        \
  extern "C" Integer name##f(float);      \
  inline Integer name(float x) { return name##f(x); }

KG_HOST_UNARY(acos) KG_HOST_UNARY(acosh) KG_HOST_UNARY(asin) KG_HOST_UNARY(asinh)
KG_HOST_UNARY(atan) KG_HOST_UNARY(atanh) KG_HOST_UNARY(cbrt) KG_HOST_UNARY(ceil)
KG_HOST_UNARY(cos) KG_HOST_UNARY(cosh) KG_HOST_UNARY(erf) KG_HOST_UNARY(erfc)
KG_HOST_UNARY(exp) KG_HOST_UNARY(exp2) KG_HOST_UNARY(expm1) KG_HOST_UNARY(fabs)
KG_HOST_UNARY(floor) KG_HOST_UNARY(lgamma) KG_HOST_UNARY(log) KG_HOST_UNARY(log10)
KG_HOST_UNARY(log1p) KG_HOST_UNARY(log2) KG_HOST_UNARY(logb) KG_HOST_UNARY(nearbyint)
KG_HOST_UNARY(rint) KG_HOST_UNARY(round) KG_HOST_UNARY(sin) KG_HOST_UNARY(sinh)
KG_HOST_UNARY(sqrt) KG_HOST_UNARY(tan) KG_HOST_UNARY(tanh) KG_HOST_UNARY(tgamma)
KG_HOST_UNARY(trunc)

KG_HOST_BINARY(atan2) KG_HOST_BINARY(copysign) KG_HOST_BINARY(fdim) KG_HOST_BINARY(fmax)
KG_HOST_BINARY(fmin) KG_HOST_BINARY(fmod) KG_HOST_BINARY(hypot) KG_HOST_BINARY(nextafter)
KG_HOST_BINARY(pow) KG_HOST_BINARY(remainder)

KG_HOST_WITH(frexp, int*) KG_HOST_WITH(ldexp, int) KG_HOST_WITH(scalbn, int)
KG_HOST_WITH(scalbln, long)

KG_HOST_TO_INTEGER(ilogb, int) KG_HOST_TO_INTEGER(lrint, long) KG_HOST_TO_INTEGER(lround, long)
KG_HOST_TO_INTEGER(llrint, long long) KG_HOST_TO_INTEGER(llround, long long)

#undef KG_HOST_UNARY
#undef KG_HOST_BINARY
#undef KG_HOST_WITH
#undef KG_HOST_TO_INTEGER

extern "C" {
double fma(double, double, double);
float fmaf(float, float, float);
double modf(double, double*);
float modff(float, float*);
double remquo(double, double, int*);
float remquof(float, float, int*);
double nan(const char*);
float nanf(const char*);
double j0(double), j1(double), jn(int, double), y0(double), y1(double), yn(int, double);
}

inline float fma(float x, float y, float z) { return fmaf(x, y, z); }
inline float modf(float x, float* whole) { return modff(x, whole); }
inline float remquo(float x, float y, int* quotient) { return remquof(x, y, quotient); }
inline double copysign(float x, double y) { return copysign(double(x), y); }
inline double copysign(double x, float y) { return copysign(x, double(y)); }
inline float pow(float x, int y) { return powf(x, y); }
inline double pow(double x, int y) { return pow(x, double(y)); }

#define KG_HOST_CLASSIFY(name)                              \
  inline bool name(float x) { return __builtin_##name(x); } \
  inline bool name(double x) { return __builtin_##name(x); }

KG_HOST_CLASSIFY(isnan) KG_HOST_CLASSIFY(isinf) KG_HOST_CLASSIFY(isfinite)
KG_HOST_CLASSIFY(signbit)
#undef KG_HOST_CLASSIFY

#define KG_HOST_MIN_MAX(Result, A, B)                                   \
  inline Result min(A a, B b) { return (Result)a < (Result)b ? a : b; } \
  inline Result max(A a, B b) { return (Result)a > (Result)b ? a : b; }

#define KG_HOST_INTEGER(T)                            \
  inline T abs(T x) { return x < 0 ? -x : x; }        \
  KG_HOST_MIN_MAX(T, T, T)                            \
  KG_HOST_MIN_MAX(unsigned T, unsigned T, unsigned T) \
  KG_HOST_MIN_MAX(unsigned T, T, unsigned T)          \
  KG_HOST_MIN_MAX(unsigned T, unsigned T, T)

KG_HOST_INTEGER(int) KG_HOST_INTEGER(long) KG_HOST_INTEGER(long long)
#undef KG_HOST_INTEGER
#undef KG_HOST_MIN_MAX

inline long labs(long x) { return abs(x); }
inline long long llabs(long long x) { return abs(x); }
inline float abs(float x) { return fabsf(x); }
inline double abs(double x) { return fabs(x); }
inline float min(float a, float b) { return fminf(a, b); }
inline float max(float a, float b) { return fmaxf(a, b); }
inline double min(double a, double b) { return fmin(a, b); }
inline double max(double a, double b) { return fmax(a, b); }
inline double min(float a, double b) { return fmin(double(a), b); }
inline double max(float a, double b) { return fmax(double(a), b); }
inline double min(double a, float b) { return fmin(a, double(b)); }
inline double max(double a, float b) { return fmax(a, double(b)); }

// What the C library lacks, or has only on some systems.
namespace kg_host {

constexpr double kPi = 3.14159265358979323846;
constexpr double kSqrt2 = 1.41421356237309504880;
constexpr double kSqrtPi = 1.77245385090551602730;

// Reduced exactly to [-1/2, 1/2] first, so that whole numbers give 0 however large they are.
inline double sin_pi(double x) {
  const double turn = remainder(x, 2.0);
  const double folded = fabs(turn) > 0.5 ? copysign(1.0, turn) - turn : turn;
  return folded == 0 ? copysign(0.0, x) : sin(kPi * folded);
}

inline double cos_pi(double x) {
  const double turn = fabs(remainder(x, 2.0));
  return turn < 0.25 ? cos(kPi * turn) : sin(kPi * (0.5 - turn));
}

// exp(x²) erfc(x), by its continued fraction where the product would overflow.
inline double scaled_erfc(double x) {
  if (x < -27) return __builtin_inf();
  if (!(x > 8)) {
    const double square = x * x;
    return exp(square) * (1 + fma(x, x, -square)) * erfc(x);
  }
  double fraction = x;
  for (int term = 20; term > 0; --term) fraction = x + 0.5 * term / fraction;
  return 1 / kSqrtPi / fraction;
}

// Newton's method, for |y| <= 1/2.
inline double central_inverse_erf(double y) {
  double x = y * kSqrtPi / 2;
  for (int step = 0; y != 0 && step < 5; ++step) x -= (erf(x) - y) * kSqrtPi / 2 * exp(x * x);
  return x;
}

inline double inverse_erfc(double y) {
  if (y > 1.5) return -inverse_erfc(2 - y);
  if (y >= 0.5) return central_inverse_erf(1 - y);
  if (y == 0) return __builtin_inf();
  // Newton's method on log(erfc(x)), which is concave and does not underflow.
  double x = sqrt(-log(y));
  for (int step = 0; step < 7; ++step) {
    const double scaled = scaled_erfc(x);
    x += (log(scaled) - x * x - log(y)) * scaled * kSqrtPi / 2;
  }
  return x;
}

inline double inverse_erf(double y) {
  return fabs(y) <= 0.5 ? central_inverse_erf(y) : copysign(inverse_erfc(1 - fabs(y)), y);
}

}  // namespace kg_host

#define KG_HOST_IN_DOUBLE(name, formula)                    \
  inline double name(double x) { return formula; }          \
  inline float name##f(float x) { return name(double(x)); } \
  inline float name(float x) { return name##f(x); }

KG_HOST_IN_DOUBLE(rsqrt, 1 / sqrt(x))
KG_HOST_IN_DOUBLE(rcbrt, 1 / cbrt(x))
KG_HOST_IN_DOUBLE(exp10, pow(10.0, x))
KG_HOST_IN_DOUBLE(sinpi, kg_host::sin_pi(x))
KG_HOST_IN_DOUBLE(cospi, kg_host::cos_pi(x))
KG_HOST_IN_DOUBLE(erfcx, kg_host::scaled_erfc(x))
KG_HOST_IN_DOUBLE(erfinv, kg_host::inverse_erf(x))
KG_HOST_IN_DOUBLE(erfcinv, kg_host::inverse_erfc(x))
KG_HOST_IN_DOUBLE(normcdf, erfc(-x / kg_host::kSqrt2) / 2)
KG_HOST_IN_DOUBLE(normcdfinv, 0 - kg_host::kSqrt2 * kg_host::inverse_erfc(2 * x))
#undef KG_HOST_IN_DOUBLE

inline float j0f(float x) { return j0(x); }
inline float j1f(float x) { return j1(x); }
inline float jnf(int order, float x) { return jn(order, x); }
inline float y0f(float x) { return y0(x); }
inline float y1f(float x) { return y1(x); }
inline float ynf(int order, float x) { return yn(order, x); }

inline float fdividef(float x, float y) { return x / y; }
inline double rhypot(double x, double y) { return 1 / hypot(x, y); }
inline float rhypotf(float x, float y) { return rhypot(x, y); }
inline double norm3d(double x, double y, double z) { return hypot(hypot(x, y), z); }
inline float norm3df(float x, float y, float z) { return norm3d(x, y, z); }
inline double rnorm3d(double x, double y, double z) { return 1 / norm3d(x, y, z); }
inline float rnorm3df(float x, float y, float z) { return rnorm3d(x, y, z); }

#define KG_HOST_SINE_AND_COSINE(name, T, sine, cosine) \
  inline void name(T x, T* s, T* c) { *s = sine(x), *c = cosine(x); }

KG_HOST_SINE_AND_COSINE(sincos, double, sin, cos)
KG_HOST_SINE_AND_COSINE(sincos, float, sin, cos)
KG_HOST_SINE_AND_COSINE(sincosf, float, sin, cos)
KG_HOST_SINE_AND_COSINE(sincospi, double, sinpi, cospi)
KG_HOST_SINE_AND_COSINE(sincospi, float, sinpi, cospi)
KG_HOST_SINE_AND_COSINE(sincospif, float, sinpi, cospi)
#undef KG_HOST_SINE_AND_COSINE
