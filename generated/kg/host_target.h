// kgen:2bc8d91496961f8f (a checksum: kgen build will not overwrite edits without --force)
// What the methods of an algorithm need of the device: its size and age, and tensor maps.
#pragma once

#include "host_call.h"
#include "host_device.h"

namespace kg::host {

struct Target {
  i64 arch, multiprocessors, shared_limit;
};

// Becomes the kg::TensorMap that a kernel takes.
struct alignas(64) AnyMap {
  u8 bytes[128];

  template <typename Map>
  operator Map() const {
    static_assert(sizeof(Map) == sizeof bytes);
    Map map;
    __builtin_memcpy(&map, bytes, sizeof map);
    return map;
  }
};

// With the fastest dimension first. Its strides are in elements, and leave that one out.
struct MapShape {
  i64 element_bytes;
  Bounded<i64, 5> dims, strides, box;
  i64 swizzle, rounds;  // the latter f32 to tf32, as it loads
};

#ifdef KG_HOST_SHIM

inline kgen_status find_target(Target& target) {
  target = {KG_HOST_ARCH, 4, (KG_HOST_ARCH < 90 ? 163 : 227) << 10};
  return KGEN_OK;
}

inline kgen_status encode(AnyMap& map, const char* address, const MapShape& shape) {
  struct {
    const char* address;
    u64 dims[5], strides[4];
    u16 box[5], unused[6];
    u8 steps[5], rank, size, swizzle, rounds;
  } twin = {};
  twin.address = address, twin.rank = u8(shape.dims.size());
  twin.size = u8(shape.element_bytes), twin.swizzle = u8(shape.swizzle);
  twin.rounds = u8(shape.rounds);
  for (int d = 0; d < twin.rank; ++d) {
    twin.dims[d] = shape.dims[d], twin.box[d] = u16(shape.box[d]), twin.steps[d] = 1;
    if (d > 0) twin.strides[d - 1] = shape.strides[d - 1] * shape.element_bytes;
  }
  map = {};
  __builtin_memcpy(map.bytes, &twin, sizeof twin);
  return KGEN_OK;
}

#else

// Each launcher has its own, since each may be compiled for other architectures.
namespace {

// No host macro tells sm_90a from sm_90, so a kernel's bound does.
constexpr int kWithHopper = 64;
#ifdef __CUDA_ARCH_FEAT_SM90_ALL
__global__ void __launch_bounds__(kWithHopper) probe() {}
#else
__global__ void __launch_bounds__(32) probe() {}
#endif

// `arch` is the newest that both the device and the compiled code have.
[[maybe_unused]] kgen_status find_target(Target& target) {
  int device, multiprocessors, shared;
  cudaFuncAttributes code;
  if (cudaGetDevice(&device) || cudaFuncGetAttributes(&code, probe) ||
      cudaDeviceGetAttribute(&multiprocessors, cudaDevAttrMultiProcessorCount, device) ||
      cudaDeviceGetAttribute(&shared, cudaDevAttrMaxSharedMemoryPerBlockOptin, device)) {
    return KGEN_CUDA_ERROR;
  }
  const bool lacks_hopper = code.ptxVersion == 90 && code.maxThreadsPerBlock != kWithHopper;
  target = {lacks_hopper ? 89 : code.ptxVersion, multiprocessors, shared};
  return KGEN_OK;
}

}  // namespace

// By way of the runtime, so that a program need not link with the driver.
inline kgen_status encode(AnyMap& map, const char* address, const MapShape& shape) {
  using Encode = int (*)(AnyMap*, int type, u32 rank, const void* address, const u64* dims,
                         const u64* strides, const u32* box, const u32* steps, int interleave,
                         int swizzle, int l2_promotion, int fill);
  static void* const function = [] {
    void* found = nullptr;
#if CUDART_VERSION >= 12050
    cudaGetDriverEntryPointByVersion("cuTensorMapEncodeTiled", &found, 12000, cudaEnableDefault);
#elif CUDART_VERSION >= 12000
    cudaGetDriverEntryPoint("cuTensorMapEncodeTiled", &found, cudaEnableDefault);
#endif
    return found;
  }();
  u64 dims[5] = {}, strides[5] = {};
  u32 box[5] = {};
  const u32 steps[5] = {1, 1, 1, 1, 1};
  for (int d = 0; d < shape.dims.size(); ++d) {
    dims[d] = shape.dims[d], box[d] = u32(shape.box[d]);
    if (d > 0) strides[d - 1] = shape.strides[d - 1] * shape.element_bytes;
  }
  // As the driver numbers them: tf32 or the unsigned type of that size.
  const int type = shape.rounds ? 11 : shape.element_bytes == 8 ? 4 : int(shape.element_bytes / 2);
  const int swizzle = shape.swizzle == 128 ? 3 : int(shape.swizzle / 32);
  const int l2_promotion = strides[0] % 256 ? 2 : 3;  // 128 bytes, or 256 if rows start on that
  const Encode call = reinterpret_cast<Encode>(function);
  const bool fails = !call || call(&map, type, shape.dims.size(), address, dims, strides, box,
                                   steps, 0, swizzle, l2_promotion, 0);
  return fails ? KGEN_CUDA_ERROR : KGEN_OK;
}

#endif

}  // namespace kg::host
