// kgen:fb3a896eef6ea656 (a checksum: kgen build will not overwrite edits without --force)
// Combines a value into global memory that other threads combine into too, by the same function.
// T has 32 or 64 bits. Each step gives what the formula's own +, maximum or minimum would.
#pragma once

#include "floats.cuh"

namespace kg {
namespace detail {

// What some thread has left there by now: never a copy in a register or in the SM's own cache.
template <typename T>
__device__ __forceinline__ T peek(const T* address) {
  return *static_cast<const volatile T*>(address);
}

// The hardware's f32 add flushes subnormal operands and results to zero. From here up a value
// absorbs any subnormal, and cancels only to zero or a normal number, so the flush never shows.
inline constexpr f32 least_safe_addend = 0x1p-101f;

// Zeros come this way too, and leave after one load unless they change the sign of a zero.
__device__ __forceinline__ void add_unflushed(f32* address, f32 value) {
  u32* const word = reinterpret_cast<u32*>(address);
  for (u32 seen = peek(word);;) {
    const u32 expected = seen, sum = bitcast<u32>(__fadd_rn(bitcast<f32>(seen), value));
    if (sum == expected) return;
    seen = atomicCAS(word, expected, sum);
    if (seen == expected) return;
  }
}

// Floats are ordered as their bits are, backwards if negative, so integer atomics can do this.
// A NaN is written with the sign that then beats everything. One that was there to begin with may
// have either sign, but every thread sees it and leaves it alone.
template <bool Max, typename R>
__device__ __forceinline__ void atomic_extreme(R* address, R value) {
  using Signed = signed_of_size<sizeof(R)>;
  using Unsigned = unsigned_of_size<sizeof(R)>;
  const R seen = peek(address);
  if (isnan(seen) || (Max ? seen > value : seen < value)) return;
  constexpr Signed winning_nan = Max ? greatest<Signed> : -1;
  const Signed bits = isnan(value) ? winning_nan : bitcast<Signed>(value);
  if (bits >= 0) {
    Signed* const word = reinterpret_cast<Signed*>(address);
    Max ? atomicMax(word, bits) : atomicMin(word, bits);
  } else {
    Unsigned* const word = reinterpret_cast<Unsigned*>(address);
    Max ? atomicMin(word, Unsigned(bits)) : atomicMax(word, Unsigned(bits));
  }
}

}  // namespace detail

template <typename T>
__device__ __forceinline__ void atomic_add(T* address, T value) {
  if constexpr (is_integer<T>) {
    using Unsigned = unsigned_of_size<sizeof(T)>;
    atomicAdd(reinterpret_cast<Unsigned*>(address), Unsigned(value));
  } else if constexpr (is_same<T, f64>) {
    atomicAdd(address, value);
  } else if (abs(value) < detail::least_safe_addend) {
    detail::add_unflushed(address, value);
  } else {
    atomicAdd(address, value);
  }
}

template <typename T>
__device__ __forceinline__ void atomic_max(T* address, T value) {
  if constexpr (is_integer<T>) {
    atomicMax(address, value);
  } else {
    detail::atomic_extreme<true>(address, value);
  }
}

template <typename T>
__device__ __forceinline__ void atomic_min(T* address, T value) {
  if constexpr (is_integer<T>) {
    atomicMin(address, value);
  } else {
    detail::atomic_extreme<false>(address, value);
  }
}

}  // namespace kg
