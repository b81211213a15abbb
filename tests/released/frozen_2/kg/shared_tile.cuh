// kgen:f13535d6a1253260 (a checksum: kgen build will not overwrite edits without --force)
// A matrix in shared memory, laid out so that a warp takes mma fragments with no bank conflict.
#pragma once

#include "async_copy.cuh"
#include "mma.cuh"

namespace kg {

// A row is a whole number of 16-byte chunks. They are permuted within it, so that the same chunk of
// any eight rows in a group lies in different banks.
template <typename T, int Rows, int Columns>
struct alignas(128) SharedTile {
  static constexpr int vec = 16 / sizeof(T);
  static constexpr int chunks = Columns / vec;
  static constexpr int swizzle = chunks % 8 == 0 ? 8 : chunks & -chunks;
  static_assert(Columns % vec == 0 && Rows % 8 == 0);

  T elements[Rows * Columns];

  static KG_DEVICE int offset(u32 row, u32 column) {
    return row * Columns + (column ^ (row / (8 / swizzle) % swizzle * vec));
  }

  KG_DEVICE T* at(int row, int column) { return elements + offset(row, column); }
  KG_DEVICE const T* at(int row, int column) const { return elements + offset(row, column); }

  // Calls visit(turn, row, column) for each run of Vec elements that falls to this one of Threads
  // threads. Its column is the same in every turn if Columns / Vec divides Threads.
  template <int Threads, int Vec = vec, typename Visit>
  static KG_DEVICE void share_out(u32 thread, Visit visit) {
    constexpr u32 across = Columns / Vec, count = Rows * across;
    #pragma unroll
    for (u32 turn = 0; turn < (count + Threads - 1) / Threads; ++turn) {
      const u32 number = turn * Threads + thread;
      if (count % Threads != 0 && number >= count) break;
      if constexpr (Threads % across == 0) {
        visit(turn, turn * (Threads / across) + thread / across, thread % across * Vec);
      } else {
        visit(turn, number / across, number % across * Vec);
      }
    }
  }

  // source(turn, row, column) gives the address of Vec elements, or null for zeros.
  template <int Threads, int Vec = vec, typename Source>
  KG_DEVICE void copy(u32 thread, AsyncCopies& copies, Source source) {
    share_out<Threads, Vec>(thread, [&](int turn, int row, int column) {
      const T* from = source(turn, row, column);
      copies.start<Vec * sizeof(T)>(at(row, column), from, from != nullptr);
    });
  }

  // source(turn, row, column) gives Lanes<T, Vec>.
  template <int Threads, int Vec = vec, typename Source>
  KG_DEVICE void fill(u32 thread, Source source) {
    share_out<Threads, Vec>(thread, [&](int turn, int row, int column) {
      store(at(row, column), source(turn, row, column));
    });
  }

  // The fragments below start at multiples of 16 across and of 32 bytes deep. The depth runs along
  // a row of the tile or, if Transposed, down a column.

  // Which of the 16 across a fragment has in this place. Only transposed bytes are out of order.
  template <bool Transposed>
  static KG_DEVICE int across_at(int place) {
    return Transposed && sizeof(T) == 1 ? place % 8 * 2 + place / 8 : place;
  }

  // 16 rows of a product's left side.
  template <bool Transposed = false>
  KG_DEVICE mma::A left(int first, int depth) const {
    const u32 lane = threadIdx.x % 32;
    if constexpr (Transposed && sizeof(T) != 2) {
      return transposed(first, depth);
    } else {
      return matrices<Transposed>(first + (lane & 8), depth + lane / 16 * vec);
    }
  }

  // 16 columns of a product's right side: eight in each fragment.
  template <bool Transposed = false>
  KG_DEVICE void right(int first, int depth, mma::B& low, mma::B& high) const {
    const u32 lane = threadIdx.x % 32;
    if constexpr (Transposed && sizeof(T) != 2) {
      const mma::A both = transposed(first, depth);
      low = {{both.words[0], both.words[2]}};
      high = {{both.words[1], both.words[3]}};
    } else {
      const auto both = matrices<Transposed>(first + lane / 16 * 8, depth + lane / 8 % 2 * vec);
      low = {{both.words[0], both.words[1]}};
      high = {{both.words[2], both.words[3]}};
    }
  }

 private:
  template <bool Transposed>
  KG_DEVICE mma::Fragment<4> matrices(int across, int depth) const {
    const int row = threadIdx.x % 8;
    const T* start = Transposed ? at(depth + row, across) : at(across + row, depth);
    return mma::load_matrices<Transposed>(start);
  }

  // For the sizes that ldmatrix cannot transpose by itself.
  KG_DEVICE mma::A transposed(int first, int depth) const {
    const u32 lane = threadIdx.x % 32;
    mma::A a;
    if constexpr (sizeof(T) == 4) {
      #pragma unroll
      for (int i = 0; i < 4; ++i) {
        a.words[i] = bitcast<u32>(*at(depth + i / 2 * 4 + lane % 4, first + i % 2 * 8 + lane / 4));
      }
    } else {
      // Two matrices give a lane four rows of two neighbouring columns, which it then parts.
      const int row = (lane & 16) + (lane & 6) * 2 + (lane & 8) / 4 + (lane & 1);
      const auto pairs = mma::load_matrices<true>(at(depth + row, first));
      #pragma unroll
      for (int i = 0; i < 4; ++i) {
        a.words[i] = __byte_perm(pairs.words[i & 2], pairs.words[i | 1], i % 2 ? 0x7531 : 0x6420);
      }
    }
    return a;
  }
};

}  // namespace kg
