// kgen:533fe87ef838f88e (a checksum: kgen build will not overwrite edits without --force)
// Warpgroups: four warps that take a role together, and trade registers with other roles.
#pragma once

#include "shared.cuh"

namespace kg {

// Whether this is compiled for sm_90a. Code that uses warpgroups goes under `if constexpr` of it.
#if defined(KG_HOST_SHIM) || defined(__CUDA_ARCH_FEAT_SM90_ALL)
inline constexpr bool has_warpgroups = true;
#else
inline constexpr bool has_warpgroups = false;
#endif

namespace warpgroup {

inline constexpr int threads = 128;

// The shuffle tells the compiler that a warp agrees on it, so what follows uses uniform registers.
KG_DEVICE int index() { return __shfl_sync(~0u, int(threadIdx.x / threads), 0); }

KG_DEVICE int index_of_warp() { return __shfl_sync(~0u, int(threadIdx.x / 32 % 4), 0); }

KG_DEVICE int thread() { return threadIdx.x % threads; }

// True in one lane of a whole warp, and always the same one.
KG_DEVICE bool elect() {
#ifdef KG_HOST_SHIM
  __syncwarp();
  return threadIdx.x % 32 == 0;
#else
  u32 is_chosen;
  asm volatile("{ .reg .pred chosen; elect.sync _|chosen, ~0; selp.u32 %0, 1, 0, chosen; }"
               : "=r"(is_chosen));
  return is_chosen;
#endif
}

// Each role calls one of these first, in its own branch of a kernel with __launch_bounds__(n, 1).
// The counts are multiples of 8, and together no more than the block began with.
template <int Count>
KG_DEVICE void shrink_registers() {
#ifndef KG_HOST_SHIM
  asm volatile("setmaxnreg.dec.sync.aligned.u32 %0;" ::"n"(Count));
#endif
}

template <int Count>
KG_DEVICE void grow_registers() {
#ifndef KG_HOST_SHIM
  asm volatile("setmaxnreg.inc.sync.aligned.u32 %0;" ::"n"(Count));
#endif
}

}  // namespace warpgroup

// What this thread wrote to shared memory becomes visible to the copy engine and the tensor cores.
// It goes before the barrier that hands the memory over.
KG_DEVICE void publish_shared() {
#ifndef KG_HOST_SHIM
  asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
#endif
}

}  // namespace kg
