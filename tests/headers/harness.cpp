// Applies a function of the number headers to arrays. Functions and types are chosen by name.

// The host twins are more accurate than the instructions they stand for. With `skew` at 1 or -1,
// these two err as far as the PTX manual allows, which shows whether the fast forms have room.
static float skew = 0;

static float skewed_exp2f(float x) { return float(__builtin_exp2(x) * (1 + skew * 0x1p-22)); }

static float skewed_log2f(float x) {
  const double exact = __builtin_log2(x);
  return float(x > 0.5f && x < 2 ? exact + skew * 0x1p-22 : exact * (1 + skew * 0x1p-22));
}

#define __builtin_exp2f skewed_exp2f
#define __builtin_log2f skewed_log2f

#include "math.cuh"

using namespace kg;

struct Call {
  const char *function, *type, *other_type;
  const void *a, *b;
  void* out;
  i64 count;
};

static bool equal(const char* a, const char* b) { return __builtin_strcmp(a, b) == 0; }

// Calls visit(T{}) for the type of this name.
template <typename Visit>
static bool with_type(const char* name, Visit visit) {
#define TYPE(T) \
  if (equal(name, #T)) return visit(T{});
  TYPE(bool) TYPE(i8) TYPE(i16) TYPE(i32) TYPE(i64) TYPE(u8) TYPE(u16) TYPE(u32) TYPE(u64)
  TYPE(f8e4m3) TYPE(f8e5m2) TYPE(f16) TYPE(bf16) TYPE(f32) TYPE(f64)
  return false;
}

// `expression` sees the elements as a and b, of the types A and B in scope.
#define MAP(name, expression)                                        \
  if (equal(call.function, name)) {                                  \
    for (i64 i = 0; i < call.count; ++i) {                           \
      [[maybe_unused]] const A a = static_cast<const A*>(call.a)[i]; \
      [[maybe_unused]] const B b = static_cast<const B*>(call.b)[i]; \
      static_cast<decltype(expression)*>(call.out)[i] = expression;  \
    }                                                                \
    return true;                                                     \
  }
#define UNARY(name) MAP(#name, name(a))
#define BINARY(name) MAP(#name, name(a, b))
#define UNARY_FOR(name) MAP(#name, name<Result>(a))
#define BINARY_FOR(name) MAP(#name, name<Result>(a, b))

template <typename A, typename B = A>
static bool exact_function(const Call& call) {
  if constexpr (is_integer<A>) {
    BINARY(add) BINARY(sub) BINARY(mul) UNARY(neg) BINARY(pow)
    BINARY(shift_left) BINARY(shift_right)
  } else {
    UNARY(isnormal) BINARY(nextafter)
  }
  if constexpr (is_integer<A> || is_real<A>) {
    UNARY(abs) UNARY(sign) BINARY(minimum) BINARY(maximum)
    BINARY(floor_divide) BINARY(remainder) BINARY(fmod)
  }
  if constexpr (is_real<A>) {
    BINARY(fmin) BINARY(fmax) BINARY(fdim) BINARY(copysign) BINARY(rounded_product)
    UNARY(floor) UNARY(ceil) UNARY(trunc) UNARY(rint)
    UNARY(signbit) UNARY(isnan) UNARY(isinf) UNARY(isfinite)
    MAP("ldexp", ldexp(a, cast<i64>(b)))
  }
  return false;
}

template <typename Result, typename A = real_t<Result>, typename B = A>
static bool function_for(const Call& call) {
  UNARY_FOR(sqrt) UNARY_FOR(rsqrt) UNARY_FOR(cbrt)
  UNARY_FOR(exp) UNARY_FOR(exp2) UNARY_FOR(exp10) UNARY_FOR(expm1)
  UNARY_FOR(log) UNARY_FOR(log2) UNARY_FOR(log10) UNARY_FOR(log1p)
  UNARY_FOR(sin) UNARY_FOR(cos) UNARY_FOR(tan) UNARY_FOR(asin) UNARY_FOR(acos) UNARY_FOR(atan)
  UNARY_FOR(sinh) UNARY_FOR(cosh) UNARY_FOR(tanh)
  UNARY_FOR(asinh) UNARY_FOR(acosh) UNARY_FOR(atanh)
  UNARY_FOR(erf) UNARY_FOR(erfc) UNARY_FOR(lgamma) UNARY_FOR(tgamma)
  BINARY_FOR(divide) BINARY_FOR(divide_tame) BINARY_FOR(logaddexp)
  BINARY_FOR(atan2) BINARY_FOR(hypot) BINARY_FOR(pow)
  return false;
}

template <typename A, typename B>
static bool two_type_function(const Call& call) {
  MAP("cast", cast<B>(a))
  if constexpr (sizeof(A) == sizeof(B)) MAP("bitcast", bitcast<B>(a))
  if constexpr (is_integer<A> && is_integer<B>) {
    using Promoted = promote_t<A, B>;
    BINARY(compare)
    MAP("promoted_greatest", u64(greatest<Promoted>))
  }
  return false;
}

extern "C" bool apply_exact(const Call* call) {
  return with_type(call->type, [=](auto a) { return exact_function<decltype(a)>(*call); });
}

extern "C" bool apply_mixed(const Call* call) {
  return with_type(call->type, [=](auto a) {
    return with_type(call->other_type, [=](auto b) {
      return two_type_function<decltype(a), decltype(b)>(*call);
    });
  });
}

// Here other_type names the Result.
extern "C" bool apply_for_result(const Call* call) {
  return with_type(call->other_type, [=](auto result) {
    if constexpr (is_float<decltype(result)> && sizeof(result) > 1) {
      return function_for<decltype(result)>(*call);
    }
    return false;
  });
}

extern "C" void set_skew(int direction) { skew = float(direction); }
