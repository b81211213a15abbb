// Barriers, shuffles and votes, where one fiber gives way to another; and atomics, which need not.
#pragma once

#include "launch.h"

namespace kg_host {

// As a default argument, this is the place of the call.
constexpr Place caller(const char* file = __builtin_FILE(), int line = __builtin_LINE()) {
  return {file, line, 0};
}

inline unsigned lane() { return threadIdx.x % kWarpSize; }

// `width` cuts the warp into groups. This is the first lane of the caller's.
inline unsigned group_start(int width) { return lane() & ~(width - 1); }

template <typename T>
T shuffle(Place place, WarpOp op, unsigned mask, T value, unsigned source_lane) {
  Word word = 0;
  __builtin_memcpy(&word, &value, sizeof value);
  word = runtime->exchange(place, op, mask, word, source_lane).value;
  __builtin_memcpy(&value, &word, sizeof value);
  return value;
}

// The twin of an instruction that a whole warp executes: `Work` sees what all 32 lanes brought, and
// runs once, before any of them goes on.
template <typename T, void (*Work)(T* const* lanes)>
void together(T& brought, Place place = caller()) {
  runtime->together(place, &brought,
                    [](void* const* lanes) { Work(reinterpret_cast<T* const*>(lanes)); });
}

inline void require(bool condition, const char* problem) {
  if (!condition) runtime->fault(problem);
}

}  // namespace kg_host

#define KG_HOST_BARRIER(predicate) \
  kg_host::runtime->barrier({__FILE__, __LINE__, __COUNTER__}, predicate)
#define __syncthreads() ((void)KG_HOST_BARRIER(false))
#define __syncthreads_count(...) KG_HOST_BARRIER(int(__VA_ARGS__) != 0)
#define __syncthreads_or(...) int(KG_HOST_BARRIER(int(__VA_ARGS__) != 0) != 0)
#define __syncthreads_and(...) int(KG_HOST_BARRIER(int(__VA_ARGS__) == 0) == 0)

inline void __syncwarp(unsigned mask = ~0u, kg_host::Place place = kg_host::caller()) {
  kg_host::runtime->exchange(place, kg_host::WarpOp::sync, mask, 0, 0);
}

inline unsigned __ballot_sync(unsigned mask, int predicate,
                              kg_host::Place place = kg_host::caller()) {
  return kg_host::runtime->exchange(place, kg_host::WarpOp::vote, mask, predicate, 0).ballot;
}

inline int __any_sync(unsigned mask, int predicate, kg_host::Place place = kg_host::caller()) {
  return __ballot_sync(mask, predicate, place) != 0;
}

inline int __all_sync(unsigned mask, int predicate, kg_host::Place place = kg_host::caller()) {
  return __ballot_sync(mask, !predicate, place) == 0;
}

// The unary plus promotes as CUDA's overloads do, and like them refuses structs.
template <typename T>
auto __shfl_sync(unsigned mask, T value, int source, int width = warpSize,
                 kg_host::Place place = kg_host::caller()) -> decltype(+value) {
  const unsigned from = kg_host::group_start(width) + (source & (width - 1));
  return kg_host::shuffle(place, kg_host::WarpOp::shuffle, mask, +value, from);
}

template <typename T>
auto __shfl_up_sync(unsigned mask, T value, unsigned delta, int width = warpSize,
                    kg_host::Place place = kg_host::caller()) -> decltype(+value) {
  const unsigned own = kg_host::lane(), step = delta % warpSize;
  const unsigned from = own >= kg_host::group_start(width) + step ? own - step : own;
  return kg_host::shuffle(place, kg_host::WarpOp::shuffle_up, mask, +value, from);
}

template <typename T>
auto __shfl_down_sync(unsigned mask, T value, unsigned delta, int width = warpSize,
                      kg_host::Place place = kg_host::caller()) -> decltype(+value) {
  const unsigned own = kg_host::lane(), other = own + delta % warpSize;
  const unsigned from = other < kg_host::group_start(width) + width ? other : own;
  return kg_host::shuffle(place, kg_host::WarpOp::shuffle_down, mask, +value, from);
}

// A lane may read from an earlier group, but not from a later one.
template <typename T>
auto __shfl_xor_sync(unsigned mask, T value, int flip, int width = warpSize,
                     kg_host::Place place = kg_host::caller()) -> decltype(+value) {
  const unsigned own = kg_host::lane(), other = (own ^ flip) % warpSize;
  const unsigned from = other < kg_host::group_start(width) + width ? other : own;
  return kg_host::shuffle(place, kg_host::WarpOp::shuffle_xor, mask, +value, from);
}

inline void __threadfence() {}
inline void __threadfence_block() {}
inline void __threadfence_system() {}

#define KG_HOST_ATOMIC(name, update)              \
  template <typename T>                           \
  T name(T* address, decltype(T() + T()) value) { \
    const T old = *address;                       \
    *address = update;                            \
    return old;                                   \
  }

KG_HOST_ATOMIC(atomicAdd, old + value)
KG_HOST_ATOMIC(atomicSub, old - value)
KG_HOST_ATOMIC(atomicExch, value)
KG_HOST_ATOMIC(atomicMin, value < old ? value : old)
KG_HOST_ATOMIC(atomicMax, value > old ? value : old)
KG_HOST_ATOMIC(atomicAnd, old & value)
KG_HOST_ATOMIC(atomicOr, old | value)
KG_HOST_ATOMIC(atomicXor, old ^ value)
#undef KG_HOST_ATOMIC

template <typename T>
T atomicCAS(T* address, decltype(T() + T()) expected, decltype(T() + T()) value) {
  const T old = *address;
  if (old == static_cast<T>(expected)) *address = value;
  return old;
}
