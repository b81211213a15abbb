// kgen:8b2ef046ae93f9f0 (a checksum: kgen build will not overwrite edits without --force)
// A block's dynamic shared memory, and barriers for some of its warps.
#pragma once

#include "pack.cuh"

namespace kg {

// What the launch asked for, as a T. It starts on 1024 bytes, as swizzled tiles must.
template <typename T = u8>
KG_DEVICE T* dynamic_shared() {
#ifdef KG_HOST_SHIM
  return reinterpret_cast<T*>(kg_host::runtime->dynamic_shared);
#else
  extern __shared__ __align__(1024) u8 kg_dynamic_shared[];
  return reinterpret_cast<T*>(kg_dynamic_shared);
#endif
}

// The address by which instructions name shared memory. On the CPU, only the dynamic part has one.
KG_DEVICE u32 shared_address(const void* shared) {
#ifdef KG_HOST_SHIM
  return u32(static_cast<const u8*>(shared) - dynamic_shared());
#else
  return u32(__cvta_generic_to_shared(shared));
#endif
}

// Barriers 1 to 15; __syncthreads has 0. One opens when `threads` have come, in whole warps,
// whether to wait or only to arrive.
#ifdef KG_HOST_SHIM
inline void barrier_sync(int name, int threads, kg_host::Place place = kg_host::caller()) {
  kg_host::runtime->named_barrier(place, name, threads, true);
}

inline void barrier_arrive(int name, int threads, kg_host::Place place = kg_host::caller()) {
  kg_host::runtime->named_barrier(place, name, threads, false);
}
#else
KG_DEVICE void barrier_sync(int name, int threads) {
  asm volatile("bar.sync %0, %1;" ::"r"(name), "r"(threads) : "memory");
}

KG_DEVICE void barrier_arrive(int name, int threads) {
  asm volatile("bar.arrive %0, %1;" ::"r"(name), "r"(threads) : "memory");
}
#endif

}  // namespace kg
