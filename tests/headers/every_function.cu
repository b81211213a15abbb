// Uses each function of the number headers, for a compiler to find fault with. It is never run.
#include "math.cuh"

using kg::bf16, kg::f16, kg::f32, kg::f64, kg::f8e4m3, kg::f8e5m2;
using kg::i16, kg::i32, kg::i64, kg::i8, kg::u16, kg::u32, kg::u64, kg::u8;

template <typename... Ts>
struct Casts {
  template <typename From>
  static __device__ double from(const void* x) {
    return (double(kg::cast<Ts>(*static_cast<const From*>(x))) + ...);
  }
  static __device__ double all(const void* x) { return (from<Ts>(x) + ...); }
};

template <typename T>
__device__ double integers(const void* data) {
  const T a = static_cast<const T*>(data)[0], b = static_cast<const T*>(data)[1];
  return 0.0 + kg::add(a, b) + kg::sub(a, b) + kg::mul(a, b) + kg::neg(a) + kg::abs(a) +
         kg::sign(a) + kg::floor_divide(a, b) + kg::remainder(a, b) + kg::fmod(a, b) +
         kg::pow(a, b) + kg::shift_left(a, b) + kg::shift_right(a, b) + kg::minimum(a, b) +
         kg::maximum(a, b) + kg::compare(a, u64(b)) + kg::compare(i8(a), b) + kg::bitcast<T>(a);
}

template <typename T>
__device__ double floats(const void* data) {
  using R = kg::real_t<T>;
  const T stored = *static_cast<const T*>(data);
  const R a = kg::widen(stored), b = static_cast<const R*>(data)[1];
  return kg::abs(a) + kg::sign(a) + kg::minimum(a, b) + kg::maximum(a, b) + kg::fmin(a, b) +
         kg::fmax(a, b) + kg::fdim(a, b) + kg::floor(a) + kg::ceil(a) + kg::trunc(a) + kg::rint(a) +
         kg::copysign(a, b) + kg::fma(a, b, b) + kg::fmod(a, b) + kg::remainder(a, b) +
         kg::floor_divide(a, b) + kg::ldexp(a, i64(b)) + kg::signbit(a) + kg::isnan(a) +
         kg::isinf(a) + kg::isfinite(a) + kg::rounded_product(a, b) + kg::isnormal(stored) +
         kg::nextafter(stored, b) + (a < b ? kg::inf<R> : a) + (a > b ? kg::nan<R> : b) +
         kg::divide<T>(a, b) + kg::divide_tame<T>(a, b) + kg::sqrt<T>(a) + kg::rsqrt<T>(a) +
         kg::cbrt<T>(a) + kg::exp<T>(a) + kg::exp2<T>(a) + kg::exp10<T>(a) + kg::expm1<T>(a) +
         kg::log<T>(a) + kg::log2<T>(a) + kg::log10<T>(a) + kg::log1p<T>(a) + kg::sin<T>(a) +
         kg::cos<T>(a) + kg::tan<T>(a) + kg::asin<T>(a) + kg::acos<T>(a) + kg::atan<T>(a) +
         kg::sinh<T>(a) + kg::cosh<T>(a) + kg::tanh<T>(a) + kg::asinh<T>(a) + kg::acosh<T>(a) +
         kg::atanh<T>(a) + kg::erf<T>(a) + kg::erfc<T>(a) + kg::lgamma<T>(a) + kg::tgamma<T>(a) +
         kg::atan2<T>(a, b) + kg::hypot<T>(a, b) + kg::pow<T>(a, b) + kg::logaddexp<T>(a, b) +
         kg::exp(a) + kg::pow(a, b) + kg::pow<i32>(a, b);
}

// What authors write in a `cuda` body.
template <typename T>
__device__ double raw_c(void* data) {
  T* y = static_cast<T*>(data);
  const T *a = y + 1, *b = y + 2;
  *y = *a + *b * 2;
  *y += *a > *b ? *a : *b;
  *y -= *a > 0 ? +*a : 0.5f * *a;
  *y *= -*a;
  *y /= 3;
  const T local = 1L;
  return *y + local;
}

__global__ void every_function(void* data, double* sums) {
  sums[0] = Casts<bool, i8, i16, i32, i64, u8, u16, u32, u64, f8e4m3, f8e5m2, f16, bf16, f32,
                  f64>::all(data);
  sums[1] = integers<bool>(data) + integers<i8>(data) + integers<u16>(data) + integers<i32>(data) +
            integers<i64>(data) + integers<u64>(data);
  sums[2] = floats<f8e4m3>(data) + floats<f16>(data) + floats<f32>(data) + floats<f64>(data);
  sums[3] = raw_c<f8e5m2>(data) + raw_c<f16>(data) + raw_c<bf16>(data);
#ifdef __CUDA_ARCH__
  sums[4] = expf(*static_cast<f16*>(data));
#endif
}

static_assert(__is_trivial(f16) && __is_trivial(f8e4m3));
static_assert(sizeof(bf16) == 2 && sizeof(f8e5m2) == 1);
static_assert(kg::is_same<kg::real_t<i64, f16>, f32> && kg::is_same<kg::real_t<bool, f64>, f64>);
static_assert(kg::is_same<kg::finest_t<bf16, f16, f8e4m3>, f16>);
static_assert(kg::is_same<kg::finest_t<i64, f8e5m2, f8e4m3>, f8e4m3>);
static_assert(kg::is_same<kg::promote_t<u8, bool, i8, u16>, i32>);
