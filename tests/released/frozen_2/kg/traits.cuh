// kgen:101b4ade9662ad5f (a checksum: kgen build will not overwrite edits without --force)
// Names for the built-in types, and the little of <type_traits> and <bit> that kernels need.
// NVRTC has no standard library, and doing without one keeps compiles short everywhere else.
#pragma once

#define KG_FUNCTION __host__ __device__ __forceinline__

namespace kg {

using i8 = signed char;
using i16 = short;
using i32 = int;
using i64 = long long;
using u8 = unsigned char;
using u16 = unsigned short;
using u32 = unsigned int;
using u64 = unsigned long long;
using f32 = float;
using f64 = double;

namespace detail {

template <bool Condition, typename Then, typename Else>
struct Conditional {
  using type = Then;
};
template <typename Then, typename Else>
struct Conditional<false, Then, Else> {
  using type = Else;
};

template <bool Condition>
struct Require {};
template <>
struct Require<true> {
  using type = int;
};

}  // namespace detail

template <bool Condition, typename Then, typename Else>
using conditional_t = typename detail::Conditional<Condition, Then, Else>::type;

// As a last template parameter, `require<condition> = 0` hides an overload unless it holds.
template <bool Condition>
using require = typename detail::Require<Condition>::type;

template <typename A, typename B>
inline constexpr bool is_same = false;
template <typename A>
inline constexpr bool is_same<A, A> = true;

template <typename T, typename... Choices>
inline constexpr bool is_one_of = (is_same<T, Choices> || ...);

// As in C++, bool counts as an integer.
template <typename T>
inline constexpr bool is_integer =
    is_one_of<T, bool, char, i8, i16, i32, long, i64, u8, u16, u32, unsigned long, u64>;

// The two types in which floating-point arithmetic is done.
template <typename T>
inline constexpr bool is_real = is_one_of<T, f32, f64>;

template <typename Integer>
inline constexpr bool is_signed = Integer(-1) < Integer(1) && !is_same<Integer, bool>;

template <int Bytes>
using signed_of_size = conditional_t<
    Bytes == 1, i8, conditional_t<Bytes == 2, i16, conditional_t<Bytes == 4, i32, i64>>>;

// The bits of a c128, which can be moved but not computed with.
struct alignas(16) Bits128 {
  u64 low, high;
};

template <int Bytes>
using unsigned_of_size = conditional_t<
    Bytes == 1, u8,
    conditional_t<Bytes == 2, u16,
                  conditional_t<Bytes == 4, u32, conditional_t<Bytes == 16, Bits128, u64>>>>;

template <typename Integer>
inline constexpr Integer greatest =
    Integer(~0ull >> (64 - 8 * sizeof(Integer) + is_signed<Integer>));
template <typename Integer>
inline constexpr Integer least = Integer(is_signed<Integer> ? -1 - i64(greatest<Integer>) : 0);

// NVRTC lacks the older built-ins, and GCC before 11 the newer one.
#ifdef __CUDACC_RTC__
template <typename R>
inline constexpr R inf = R(__builtin_bit_cast(float, 0x7f800000u));
template <typename R>
inline constexpr R nan = R(__builtin_bit_cast(float, 0x7fc00000u));
#else
template <typename R>
inline constexpr R inf = R(__builtin_huge_valf());
template <typename R>
inline constexpr R nan = R(__builtin_nanf(""));
#endif

// The same bits as another type. Any byte but zero makes a true bool.
template <typename To, typename From>
KG_FUNCTION To bitcast(From x) {
  static_assert(sizeof(To) == sizeof(From), "bitcast needs two types of the same size");
  if constexpr (is_same<To, bool>) {
    return bitcast<u8>(x) != 0;
  } else {
    To result;
#ifdef __CUDA_ARCH__
    memcpy(&result, &x, sizeof(To));
#else
    __builtin_memcpy(static_cast<void*>(&result), &x, sizeof(To));
#endif
    return result;
  }
}

}  // namespace kg
