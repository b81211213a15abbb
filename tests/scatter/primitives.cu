// Kernels that do nothing but call an accumulator or an atomic.
#include "kg/atomics.cuh"
#include "kg/reductions.cuh"

// One thread goes through the values `repeats` times.
template <typename Accumulator, typename T, typename Result>
__global__ void reduce(const T* values, Result* result, kg::i64 count, kg::i64 repeats) {
  Accumulator accumulator;
  static_assert(kg::is_same<decltype(accumulator.result()), Result>);
  for (kg::i64 repeat = 0; repeat < repeats; ++repeat) {
    for (kg::i64 i = 0; i < count; ++i) accumulator.add(values[i]);
  }
  *result = accumulator.result();
}

// Value i goes into target i % width of each of three rows: by add, by max and by min.
template <typename T>
__global__ void combine(const T* values, T* targets, kg::i64 count, kg::i64 width) {
  const kg::i64 i = kg::i64(blockIdx.x) * blockDim.x + threadIdx.x;
  if (i >= count) return;
  T* const target = targets + i % width;
  kg::atomic_add(target, values[i]);
  kg::atomic_max(target + width, values[i]);
  kg::atomic_min(target + 2 * width, values[i]);
}
