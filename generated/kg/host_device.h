// kgen:aeda379aa55f256e (a checksum: kgen build will not overwrite edits without --force)
// All that a launcher asks of CUDA, and the same on the cpu back end.
#pragma once

#include "abi.h"
#include "traits.cuh"

namespace kg::host {

inline kgen_status copy(void* to, const void* from, size_t bytes,
                        [[maybe_unused]] kgen_stream stream) {
#ifdef KG_HOST_SHIM
  __builtin_memcpy(to, from, bytes);
  return KGEN_OK;
#else
  const cudaError_t error = cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream);
  return error == cudaSuccess ? KGEN_OK : KGEN_CUDA_ERROR;
#endif
}

// The arguments are converted to the kernel's own parameter types, not deduced.
template <typename... Parameters>
kgen_status start(void (*kernel)(Parameters...), i64 blocks, i64 threads,
                  [[maybe_unused]] kgen_stream stream,
                  conditional_t<true, Parameters, void>... arguments) {
  if (blocks > greatest<i32>) return KGEN_BAD_SHAPE;
#ifdef KG_HOST_SHIM
  const int error = kg_host_launch(kernel, u32(blocks), u32(threads), arguments...);
#else
  // Unlike <<<>>>, this tells its own error from an earlier one, and clears neither.
  void* addresses[] = {&arguments...};
  const cudaError_t error =
      cudaLaunchKernel(kernel, u32(blocks), u32(threads), addresses, 0, stream);
#endif
  return error ? KGEN_CUDA_ERROR : KGEN_OK;
}

}  // namespace kg::host
