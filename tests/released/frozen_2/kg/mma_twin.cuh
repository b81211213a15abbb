// kgen:89bcdb376d826ddf (a checksum: kgen build will not overwrite edits without --force)
// What the instructions of mma.cuh do, for a host compiler. Each runs once for a whole warp.
#pragma once

#include "pack.cuh"

namespace kg::mma::twin {

struct Load {
  u32* words;
  const void* row;
};

template <bool Transposed>
void load_matrices(Load* const* lanes) {
  const auto row = [&](int number) { return static_cast<const u16*>(lanes[number]->row); };
  for (int lane = 0; lane < 32; ++lane) {
    kg_host::require(reinterpret_cast<u64>(row(lane)) % 16 == 0, "a row of ldmatrix is misaligned");
    const int g = lane / 4, t = lane % 4;
    for (int i = 0; i < 4; ++i) {
      const u32 low = Transposed ? row(8 * i + 2 * t)[g] : row(8 * i + g)[2 * t];
      const u32 high = Transposed ? row(8 * i + 2 * t + 1)[g] : row(8 * i + g)[2 * t + 1];
      lanes[lane]->words[i] = low | high << 16;
    }
  }
}

struct Product {
  void* sums;
  const u32 *a, *b;
};

template <typename T, typename Sum>
void unpack(Sum* values, u32 word) {
  constexpr int count = 4 / sizeof(T);
  const Pack<T, count> pack{{is_same<T, f32> ? word & ~0x1fffu : word}};
  for (int i = 0; i < count; ++i) values[i] = Sum(pack[i]);
}

template <typename Left, typename Right>
void multiply(Product* const* lanes) {
  using Sum = conditional_t<is_float<Left>, f32, u32>;  // integers wrap
  constexpr int depth = 32 / sizeof(Left);
  Sum a[16][depth], b[8][depth];
  for (int lane = 0; lane < 32; ++lane) {
    const int g = lane / 4, first = lane % 4 * depth / 8;
    for (int i = 0; i < 4; ++i) {
      unpack<Left>(&a[g + i % 2 * 8][first + i / 2 * depth / 2], lanes[lane]->a[i]);
    }
    for (int i = 0; i < 2; ++i) unpack<Right>(&b[g][first + i * depth / 2], lanes[lane]->b[i]);
  }
  for (int lane = 0; lane < 32; ++lane) {
    Sum* sums = static_cast<Sum*>(lanes[lane]->sums);
    for (int i = 0; i < 4; ++i) {
      const Sum *row = a[lane / 4 + i / 2 * 8], *column = b[lane % 4 * 2 + i % 2];
      Sum sum = sums[i];
      for (int k = 0; k < depth; ++k) sum += row[k] * column[k];
      sums[i] = sum;
    }
  }
}

}  // namespace kg::mma::twin
