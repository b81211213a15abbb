// Small kernels, right and wrong, for the tests of the cpu back end. Most take one int array.
#include <stddef.h>
#include <stdint.h>
#include <string.h>

__device__ __forceinline__ int flat_index() { return blockIdx.x * blockDim.x + threadIdx.x; }

__global__ void __launch_bounds__(1024) coordinates(int* __restrict__ out) {
  const unsigned seen[] = {threadIdx.x, blockIdx.x, blockDim.x, gridDim.x,
                           threadIdx.y + blockIdx.z + blockDim.y * gridDim.z};
#pragma unroll
  for (int i = 0; i < 5; ++i) out[5 * flat_index() + i] = seen[i];
}

__global__ void arrival_order(int* out) { out[1 + atomicAdd(out, 1)] = flat_index(); }

struct Mixed {
  int8_t tag;
  double weight;
  int16_t steps[3];
};

template <typename T, int Scale>
__global__ void parameters(bool flag, T* out, int16_t small, const __grid_constant__ Mixed mixed,
                           float last) {
  const T seen[] = {T(flag), T(small), T(mixed.tag), T(mixed.weight), T(mixed.steps[2]), T(last)};
  out[threadIdx.x] = Scale * seen[threadIdx.x];
}

__global__ void no_parameters() {}

template <bool Barrier>
__global__ void mirror(int* data) {
  __shared__ int tile[1024];
  tile[threadIdx.x] = data[flat_index()];
  if (Barrier) __syncthreads();
  data[flat_index()] = tile[blockDim.x - 1 - threadIdx.x];
}

template <bool Barrier>
__global__ void broadcast(int* data) {
  __shared__ int value;
  if (threadIdx.x == 0) value = 7;
  if (Barrier) __syncthreads();
  data[flat_index()] = value;
}

__global__ void block_sum(int* data) {
  __shared__ double partial[32];
  double total = data[flat_index()];
  for (int step = 16; step > 0; step /= 2) total += __shfl_xor_sync(~0u, total, step);
  if (threadIdx.x % warpSize == 0) partial[threadIdx.x / warpSize] = total;
  __syncthreads();
  total = 0;
  for (unsigned warp = 0; warp < blockDim.x / warpSize; ++warp) total += partial[warp];
  data[flat_index()] = total;
}

__global__ void large_locals(int* data) {
  volatile int locals[4096];
  for (int i = 0; i < 4096; ++i) locals[i] = threadIdx.x;
  __syncthreads();
  for (int i = 0; i < 4096; ++i) data[threadIdx.x] += locals[i];
}

__global__ void shuffles(int* out) {
  const int lane = threadIdx.x;
  out[lane] = __shfl_sync(~0u, lane, 11, 8);
  out[32 + lane] = __shfl_up_sync(~0u, lane, 3, 16);
  out[64 + lane] = __shfl_down_sync(~0u, lane, 3, 16);
  out[96 + lane] = __shfl_xor_sync(~0u, lane, 16, 16);
  out[128 + lane] = lane < 8 ? __shfl_sync(0xff, lane, 2) : __shfl_sync(~0xffu, lane, 20);
  __syncwarp();
}

__global__ void votes(int* out) {
  if (threadIdx.x >= 20) return;
  const int seen[] = {int(__ballot_sync(~0u, threadIdx.x % 2)),
                      __all_sync(~0u, threadIdx.x < 20),
                      __any_sync(~0u, threadIdx.x >= 20),
                      __syncthreads_count(threadIdx.x < 5),
                      __syncthreads_and(threadIdx.x < 5),
                      __syncthreads_or(threadIdx.x < 5)};
  memcpy(out + 6 * threadIdx.x, seen, sizeof seen);
}

__global__ void two_barriers(int*) {
  if (threadIdx.x < 40) __syncthreads(); else __syncthreads();  // two_barriers fails here
}

__global__ void barrier_and_shuffle(int* out) {
  if (threadIdx.x < 16) *out = __shfl_sync(~0u, 1, 0);  // barrier_and_shuffle fails here
  __syncthreads();
}

__global__ void masks_differ(int*) {
  __syncwarp(threadIdx.x % 2 ? ~0u : 0x55555557);  // masks_differ fails here
}

__global__ void outside_own_mask(int*) {
  __syncwarp(1);  // outside_own_mask fails here
}

__global__ void copy_vector(int* data) {
  *reinterpret_cast<uint4*>(data + 4) = *reinterpret_cast<const uint4*>(data + data[0]);
}

__global__ void index_tile(int* data) {
  __shared__ int tile[4];
  tile[data[0]] = 1;
  data[1] = tile[0];
}

extern "C" int launch_mirror(int* data, unsigned blocks, unsigned threads) {
  return kg_host_launch(mirror<true>, blocks, threads, data);
}

extern "C" int launch_arrival_order(int* out) { return kg_host_launch(arrival_order, 2, 2, out); }
