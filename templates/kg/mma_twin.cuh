// What the instructions of mma.cuh do, for a host compiler.
#pragma once

#include "pack.cuh"

namespace kg::mma::twin {

// While it lives, the lanes of a warp can see what each of them has shown.
struct Showing {
  const void** lanes;

  KG_DEVICE explicit Showing(const void* own) {
    static __shared__ const void* shown[1024];
    shown[threadIdx.x] = own;
    lanes = shown + threadIdx.x / 32 * 32;
    __syncwarp();
  }

  KG_DEVICE ~Showing() { __syncwarp(); }

  template <typename T>
  KG_DEVICE const T* of(int lane) const {
    return static_cast<const T*>(lanes[lane]);
  }
};

KG_DEVICE void load_matrices(u32* words, const void* row, bool transposed) {
  if (reinterpret_cast<u64>(row) % 16 != 0) __trap();
  const int g = threadIdx.x % 32 / 4, t = threadIdx.x % 4;
  const Showing rows(row);
  for (int i = 0; i < 4; ++i) {
    words[i] = transposed ? rows.of<u16>(8 * i + 2 * t)[g] | u32(rows.of<u16>(8 * i + 2 * t + 1)[g]) << 16
                          : rows.of<u32>(8 * i + g)[t];
  }
}

template <typename T, typename Sum>
KG_DEVICE void unpack(Sum* values, u32 word) {
  constexpr int count = 4 / sizeof(T);
  const Pack<T, count> pack{{is_same<T, f32> ? word & ~0x1fffu : word}};
  for (int i = 0; i < count; ++i) values[i] = Sum(pack[i]);
}

template <typename Left, typename Right, typename Result>
__device__ __noinline__ void multiply(Result* sums, const u32* a, const u32* b) {
  using Sum = conditional_t<is_float<Left>, f32, u32>;  // integers wrap
  constexpr int count = 4 / sizeof(Left);
  Sum own[6 * count];
  for (int i = 0; i < 4; ++i) unpack<Left>(own + i * count, a[i]);
  for (int i = 0; i < 2; ++i) unpack<Right>(own + (4 + i) * count, b[i]);

  const int g = threadIdx.x % 32 / 4, t = threadIdx.x % 4;
  const Showing words(own);
  for (int i = 0; i < 4; ++i) {
    Sum sum = Sum(sums[i]);
    for (int word = 0; word < 8; ++word) {
      const Sum* row = words.of<Sum>(4 * g + word % 4) + (word / 4 * 2 + i / 2) * count;
      const Sum* column = words.of<Sum>(4 * (2 * t + i % 2) + word % 4) + (4 + word / 4) * count;
      for (int k = 0; k < count; ++k) sum += row[k] * column[k];
    }
    sums[i] = Result(sum);
  }
}

}  // namespace kg::mma::twin
