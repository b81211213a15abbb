// kgen:54c0f140f7596858 (a checksum: kgen build will not overwrite edits without --force)
// A product on tensor cores, by mma.sync. Operands pass through a ring of steps in shared memory.
// One that is only moved is copied there asynchronously. Any other is loaded before a step's
// products and worked out after them, so that they hide its latency.
#pragma once

#include "product_tiles.cuh"
#include "shared_tile.cuh"

namespace kg::product {

// One operand's tiles in the ring, and the way there.
template <typename P, typename T, int Own, int Dot, int Extent, int Depth, int Threads,
          typename How>
struct Side : Feeder<P, Own, Dot, Extent, Depth, Threads, How> {
  using Source = Feeder<P, Own, Dot, Extent, Depth, Threads, How>;
  static constexpr bool is_transposed = !Source::is_along_k;
  using Shared = SharedTile<T, is_transposed ? Depth : Extent, is_transposed ? Extent : Depth>;

  KG_DEVICE Side(const P& product, const Tile<typename P::Index>& tile) : Source(product, tile) {}

  template <typename Step>
  KG_DEVICE void begin(const Step& step, AsyncCopies& copies, Shared& to) {
    if constexpr (How::is_whole) {
      this->copy(step, copies, to);
    } else {
      this->load(step);
    }
  }

  KG_DEVICE void end(Shared& to) const {
    if constexpr (!How::is_whole) {
      this->template finish<T>([&](int row, int column, const Pack<T, How::vec>& pack) {
        constexpr int width = How::vec < Shared::vec ? How::vec : Shared::vec;
        #pragma unroll
        for (int start = 0; start < How::vec; start += width) {
          const auto chunk = make_pack<T, width>([&](int lane) { return pack[start + lane]; });
          *reinterpret_cast<Pack<T, width>*>(to.at(row, column + start)) = chunk;
        }
      });
    }
  }

  static KG_DEVICE int across_at(int place) {
    return Shared::template across_at<is_transposed>(place);
  }
};

// A block takes Rows by Columns results, and each of its Down by Across warps an equal part.
template <int Rows, int Columns, int Depth, int Down, int Across, int Stages, typename LeftRuns,
          typename RightRuns, typename ResultRuns, typename P>
KG_DEVICE void by_mma(const P& product, typename P::Index block_depth) {
  using A = element_t<typename P::LeftElement, typename P::RightElement>;
  using B = element_t<typename P::RightElement, typename P::LeftElement>;
  constexpr int threads = 32 * Down * Across, dots = P::dots;
  constexpr int tall = Rows / Down / 16, wide = Columns / Across / 8;  // in fragments
  using Left = Side<P, A, m, 0, Rows, Depth, threads, LeftRuns>;
  using Right = Side<P, B, n, 0, Columns, Depth, threads, RightRuns>;

  struct Stage {
    typename Left::Shared left;
    typename Right::Shared right[dots];
  };
  Stage* const ring = dynamic_shared<Stage>();

  const auto tile = tile_of<Rows, Columns>(product);
  Left left(product, tile);
  Right right(product, tile);
  Side<P, B, n, dots - 1, Columns, Depth, threads, RightRuns> right_2(product, tile);
  AsyncCopies copies;
  Steps<typename P::Index, Depth, P::is_scaled> steps(tile.part, block_depth), ahead = steps;

  const auto begin = [&](Stage& stage) {
    if (ahead.remain()) {
      left.begin(ahead, copies, stage.left);
      right.begin(ahead, copies, stage.right[0]);
      if constexpr (dots == 2) right_2.begin(ahead, copies, stage.right[1]);
    }
    copies.commit();
  };
  const auto end = [&](Stage& stage) {
    if (ahead.remain()) {
      left.end(stage.left);
      right.end(stage.right[0]);
      if constexpr (dots == 2) right_2.end(stage.right[1]);
    }
    ahead.advance();
  };

  const int warp = threadIdx.x / 32, lane = threadIdx.x % 32;
  const int top = warp / Across * tall * 16, side = warp % Across * wide * 8;
  // Of sum e of fragment (i, j), within the tile.
  const auto row_of = [&](int i, int e) {
    return top + i * 16 + Left::across_at(e / 2 * 8 + lane / 4);
  };
  const auto column_of = [&](int j, int e) {
    return side + j / 2 * 16 + Right::across_at(j % 2 * 8 + lane % 4 * 2 + e % 2);
  };

  mma::sum_t<A> sums[dots][tall][wide][4] = {};
  f32 scaled[tall][wide][4] = {};

  #pragma unroll 1
  for (int stage = 0; stage < Stages - 1; ++stage) {
    begin(ring[stage]);
    end(ring[stage]);
  }
  for (int full = 0, empty = Stages - 1; steps.remain(); steps.advance()) {
    copies.wait<Stages - 2>();
    __syncthreads();
    const Stage& stage = ring[full];

    f32 row_scales[tall][2], column_scales[wide][2];
    if constexpr (P::is_scaled) {
      const auto depth = locate<k>(product, steps.first);
      #pragma unroll
      for (int e = 0; e < 2; ++e) {
        #pragma unroll
        for (int i = 0; i < tall; ++i) {
          row_scales[i][e] =
              product.template scale<m>(left.matrix, tile.row + row_of(i, 2 * e), depth);
        }
        #pragma unroll
        for (int j = 0; j < wide; ++j) {
          column_scales[j][e] =
              product.template scale<n>(left.matrix, tile.column + column_of(j, e), depth);
        }
      }
    }

    begin(ring[empty]);
    #pragma unroll
    for (int depth = 0; depth < Depth; depth += mma::depth<A>) {
      mma::A a[tall];
      #pragma unroll
      for (int i = 0; i < tall; ++i) {
        a[i] = stage.left.template left<Left::is_transposed>(top + i * 16, depth);
        mma::round_off<A>(a[i]);
      }
      #pragma unroll
      for (int dot = 0; dot < dots; ++dot) {
        #pragma unroll
        for (int j = 0; j < wide; j += 2) {
          mma::B low, high;
          stage.right[dot].template right<Right::is_transposed>(side + j * 8, depth, low, high);
          mma::round_off<B>(low);
          mma::round_off<B>(high);
          #pragma unroll
          for (int i = 0; i < tall; ++i) {
            mma::multiply<A, B>(sums[dot][i][j], a[i], low);
            mma::multiply<A, B>(sums[dot][i][j + 1], a[i], high);
          }
        }
      }
    }
    end(ring[empty]);
    empty = full;
    full = full == Stages - 1 ? 0 : full + 1;

    if constexpr (P::is_scaled) {
      if (!steps.ends_block()) continue;
      #pragma unroll
      for (int number = 0; number < tall * wide * 4; ++number) {
        const int i = number / 4 / wide, j = number / 4 % wide, e = number % 4;
        scaled[i][j][e] += f32(sums[0][i][j][e]) * (row_scales[i][e / 2] * column_scales[j][e % 2]);
        sums[0][i][j][e] = 0;
      }
    }
  }

  __syncthreads();
  auto& shared = *dynamic_shared<SharedSums<P, Rows, Columns, threads, ResultRuns>>();
  #pragma unroll
  for (int number = 0; number < dots * tall * wide * 4; ++number) {
    const int dot = number / 4 / wide / tall, i = number / 4 / wide % tall, j = number / 4 % wide;
    const int e = number % 4;
    if constexpr (P::is_scaled) {
      shared.at(dot, row_of(i, e), column_of(j, e)) = scaled[i][j][e];
    } else {
      shared.at(dot, row_of(i, e), column_of(j, e)) = sums[dot][i][j][e];
    }
  }
  shared.put(product, tile);
}

}  // namespace kg::product
