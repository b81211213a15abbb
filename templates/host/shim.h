// Lets a host compiler build a .cu file: what NVRTC gives with no #include, and no more.
// It includes no system header, because parsing one would take longer than most kernels do.
#pragma once

#define KG_HOST_SHIM 1

#define __global__
#define __device__
#define __host__
#define __constant__
#define __grid_constant__
#define __forceinline__ inline
#define __noinline__ __attribute__((noinline))
#define __launch_bounds__(...)
#define __align__(bytes) __attribute__((aligned(bytes)))
#define __builtin_assume(condition) ((void)0)

// The host compiler would take it as leave to move accesses across a barrier.
#define __restrict__

// A block's fibers all run on one host thread. Thread-local storage also gathers these variables,
// and nothing else, in one piece of memory that the runtime can poison between blocks.
#define __shared__ thread_local

typedef decltype(sizeof 0) size_t;
typedef decltype((char*)0 - (char*)0) ptrdiff_t;

// Templates, so that they give way to a system header's declarations instead of clashing with them.
template <typename = void>
void* memcpy(void* to, const void* from, size_t bytes) { return __builtin_memcpy(to, from, bytes); }
template <typename = void>
void* memset(void* to, int byte, size_t bytes) { return __builtin_memset(to, byte, bytes); }

extern "C" int printf(const char*, ...);

#include "vectors.h"
#include "launch.h"
#include "collectives.h"
#include "maths.h"
#include "intrinsics.h"
