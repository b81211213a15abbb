// The built-in variables, and the two ways to start a kernel: from Python and from C++.
#pragma once

#include "abi.h"
#include "vectors.h"

// Plain variables will do: the runtime runs one launch at a time, and sets them at each switch.
static uint3 threadIdx, blockIdx;
static dim3 blockDim, gridDim;
constexpr int warpSize = kg_host::kWarpSize;

namespace kg_host {

static const Runtime* runtime;
static const bool* reverse;
static __shared__ char shared_anchor;
static SharedExtent shared_extent;

static int start(Body body, AnyKernel kernel, const void* arguments, Size argument_bytes,
                 long long blocks, long long threads, long long dynamic_bytes, char* message) {
  return runtime->launch({body, kernel, arguments, argument_bytes, blocks, threads, *reverse,
                          &threadIdx.x, &blockIdx.x, &blockDim.x, &gridDim.x,
                          &shared_anchor - shared_extent.before_anchor, shared_extent.bytes,
                          dynamic_bytes},
                         message);
}

// Steps through a buffer of naturally aligned values.
struct Unpacker {
  const char* buffer;
  Size end;

  template <typename T>
  __attribute__((always_inline)) const T& next() {
    end = (end + alignof(T) - 1) / alignof(T) * alignof(T) + sizeof(T);
    return *reinterpret_cast<const T*>(buffer + end - sizeof(T));
  }
};

// Instantiated once for each list of parameter types, however many kernels have it.
template <typename... P>
struct Signature {
  static constexpr unsigned sizes[] = {sizeof(P)..., 0};
  static constexpr unsigned alignments[] = {alignof(P)..., 0};

  // A constructor, because only braces evaluate their arguments from left to right.
  Signature(AnyKernel kernel, const P&... values) {
    reinterpret_cast<void (*)(P...)>(kernel)(values...);
  }

  static void body(AnyKernel kernel, const void* arguments) {
    Unpacker unpacker{static_cast<const char*>(arguments), 0};
    Signature{kernel, unpacker.next<P>()...};
  }
};

template <typename... P>
__noinline__ void describe(Entry& entry, void (*kernel)(P...)) {
  using S = Signature<P...>;
  entry = {S::body, reinterpret_cast<AnyKernel>(kernel), sizeof...(P), S::sizes, S::alignments};
}

}  // namespace kg_host

KG_HOST_EXPORT void kg_host_attach(const kg_host::Runtime* (*runtime)(), const bool* reverse) {
  kg_host::runtime = runtime();
  kg_host::reverse = reverse;
  kg_host::shared_extent = kg_host::runtime->find_shared(&kg_host::shared_anchor);
}

KG_HOST_EXPORT int kg_host_start(const kg_host::Entry* entry, long long blocks, long long threads,
                                 long long dynamic_bytes, const void* arguments,
                                 size_t argument_bytes, char* message) {
  return kg_host::start(entry->body, entry->kernel, arguments, argument_bytes, blocks, threads,
                        dynamic_bytes, message);
}

// Stands in for kernel<<<blocks, threads, bytes>>>(args...), and waits. Returns 0 on success.
template <typename... P, typename... A>
int kg_host_launch_shared(void (*kernel)(P...), unsigned blocks, unsigned threads, unsigned bytes,
                          A... args) {
  const auto call = [&] { kernel(args...); };
  using Call = decltype(call);
  const kg_host::Body body = [](kg_host::AnyKernel, const void* closure) {
    (*static_cast<Call*>(closure))();
  };
  return kg_host::start(body, nullptr, &call, sizeof call, blocks, threads, bytes, nullptr);
}

template <typename... P, typename... A>
int kg_host_launch(void (*kernel)(P...), unsigned blocks, unsigned threads, A... args) {
  return kg_host_launch_shared(kernel, blocks, threads, 0, args...);
}
