// kgen:cceb0579e387caad (a checksum: kgen build will not overwrite edits without --force)
// From the dtypes of a call to the C++ types of its kernels.
#pragma once

#include <initializer_list>

#include "abi.h"
#include "host_numbers.h"
#include "types.cuh"

namespace kg::host {
namespace detail {

template <typename T, typename First, typename... Rest>
constexpr int place_of() {
  if constexpr (is_same<T, First>) {
    return 0;
  } else {
    return 1 + place_of<T, Rest...>();
  }
}

template <typename... Ts>
struct DTypes {
  template <typename T>
  static constexpr kgen_dtype code = KGEN_BOOL + place_of<T, Ts...>();

  static i64 bytes(kgen_dtype dtype) { return ((dtype == code<Ts> ? sizeof(Ts) : 0) + ...); }
};

// In the order of their numbers in abi.h.
using AllDTypes = DTypes<bool, i8, i16, i32, i64, u8, u16, u32, u64, f8e4m3, f8e5m2, f16, bf16, f32,
                         f64, c64, c128>;

}  // namespace detail

template <typename T>
constexpr i64 dtype_of = detail::AllDTypes::code<T>;

template <typename T>
constexpr i64 size_of = sizeof(T);

// 0 if there is no such dtype.
inline i64 element_bytes(kgen_dtype dtype) { return detail::AllDTypes::bytes(dtype); }

template <typename... Ts>
bool is_any_of(kgen_dtype dtype) {
  return ((dtype == detail::AllDTypes::code<Ts>) || ...);
}

// The dtype of the first tensor that is given.
inline kgen_dtype first_dtype(std::initializer_list<const kgen_tensor*> tensors,
                              kgen_dtype otherwise) {
  for (const kgen_tensor* tensor : tensors) {
    if (tensor) return tensor->dtype;
  }
  return otherwise;
}

template <typename T>
struct Type {
  using type = T;
};

// Calls `run(Type<T>())` for the T that `dtype` names.
template <typename... Ts, typename Run>
kgen_status with_type(kgen_dtype dtype, Run run) {
  kgen_status status = KGEN_BAD_DTYPE;
  ((status = is_any_of<Ts>(dtype) ? run(Type<Ts>()) : status), ...);
  return status;
}

// Whether a scalar can stand for a T.
template <typename T>
bool fits(Number value) {
  if constexpr (is_same<T, bool>) {
    return value.within(0, 1);
  } else if constexpr (is_integer<T>) {
    return value.within(least<T>, greatest<T>);
  } else {
    return value.exists();
  }
}

constexpr i64 largest(std::initializer_list<u64> sizes) {
  u64 most = 0;
  for (const u64 size : sizes) most = size > most ? size : most;
  return i64(most);
}

inline bool is_word(const char* text, const char* word) {
  return text && __builtin_strcmp(text, word) == 0;
}

}  // namespace kg::host
