// kgen:a4536890360e914d (a checksum: kgen build will not overwrite edits without --force)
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

#ifndef KG_HOST_SHIM
// It is given all that the device has, so that no call takes back what another thread's needs.
inline bool allow_shared(const void* kernel, i64 bytes) {
  cudaFuncAttributes has;
  if (cudaFuncGetAttributes(&has, kernel)) return false;
  if (has.maxDynamicSharedSizeBytes >= bytes) return true;
  int device, most;
  return !cudaGetDevice(&device) &&
         !cudaDeviceGetAttribute(&most, cudaDevAttrMaxSharedMemoryPerBlockOptin, device) &&
         !cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                               most - int(has.sharedSizeBytes));
}
#endif

// The arguments are converted to the kernel's own parameter types, not deduced.
template <typename... Parameters>
kgen_status start_shared(void (*kernel)(Parameters...), i64 blocks, i64 threads, i64 shared_bytes,
                         [[maybe_unused]] kgen_stream stream,
                         const conditional_t<true, Parameters, void>&... arguments) {
  if (blocks == 0) return KGEN_OK;
  if (blocks > greatest<i32>) return KGEN_BAD_SHAPE;
#ifdef KG_HOST_SHIM
  const int error =
      kg_host_launch_shared(kernel, u32(blocks), u32(threads), u32(shared_bytes), arguments...);
#else
  if (shared_bytes > 0 && !allow_shared(reinterpret_cast<const void*>(kernel), shared_bytes)) {
    return KGEN_CUDA_ERROR;
  }
  // Unlike <<<>>>, this tells its own error from an earlier one, and clears neither.
  void* addresses[] = {const_cast<Parameters*>(&arguments)...};
  const cudaError_t error =
      cudaLaunchKernel(kernel, u32(blocks), u32(threads), addresses, shared_bytes, stream);
#endif
  return error ? KGEN_CUDA_ERROR : KGEN_OK;
}

template <typename... Parameters>
kgen_status start(void (*kernel)(Parameters...), i64 blocks, i64 threads, kgen_stream stream,
                  const conditional_t<true, Parameters, void>&... arguments) {
  return start_shared(kernel, blocks, threads, 0, stream, arguments...);
}

}  // namespace kg::host
