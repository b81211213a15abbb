// The producer's side of the wgmma product: one step of each operand, into a stage.
#pragma once

#include "async_copy.cuh"
#include "tma.cuh"
#include "wgmma.cuh"
#include "product_wgmma_plan.cuh"

namespace kg::hopper {

// One step of `Edge` rows or columns, laid as it is in global memory.
template <typename T, int Edge, Feed How>
using OperandTile = conditional_t<How == Feed::across_k, SwizzledTile<T, step_depth<T>, Edge>,
                                  SwizzledTile<T, Edge, step_depth<T>>>;

template <Feed How, typename Operand>
KG_DEVICE auto matrix_of(const Operand& tile, int first, int quarter) {
  if constexpr (How == Feed::across_k) {
    return wgmma::by_columns(tile, first, quarter);
  } else {
    return wgmma::by_rows(tile, first, quarter);
  }
}

// Fills `Edge` of the tile's rows or columns from `place` on. The blocks that share it each load
// some of the rows that it has in memory.
template <Feed How, int Edge, int Sharers, typename Operand>
KG_DEVICE void load_boxes(const TensorMap& map, Operand& tile, int place, Barrier& full, int matrix,
                          int first, int depth) {
  tma::load_own_part<Sharers>([&](int part) {
    if constexpr (How == Feed::along_k) {
      const int row = part * (Edge / Sharers);
      tma::multicast<Sharers>(map, tile.panel(0, place + row), full, depth, first + row, matrix);
    } else {
      const int row = part * (Operand::rows / Sharers);
      #pragma unroll
      for (int column = 0; column < Edge; column += Operand::panel_columns) {
        void* box = tile.panel((place + column) / Operand::panel_columns, row);
        tma::multicast<Sharers>(map, box, full, first + column, depth + row, matrix);
      }
    }
  });
}

// A left operand that no tensor map describes, such as a convolution's patches or gathered rows.
// Eight threads of the warpgroup copy each row of a step, a chunk each. Where a row's step is
// contiguous, each of the eight finds the address of a different row, and tells the others.
template <typename Plan, typename P>
struct Gatherer {
  using Index = typename P::Index;
  using T = typename P::LeftElement;
  static constexpr int chunk = 16 / sizeof(T), team = 8, rows_at_once = warpgroup::threads / team;
  static constexpr int turns = Plan::tile_m / rows_at_once;
  static constexpr bool shares = Plan::left == Feed::by_rows;
  static constexpr int own_rows = shares ? (turns + team - 1) / team : turns;

  const P& product;
  Point<P::Space::template rank<batch>, Index> matrix;
  Point<P::Space::template rank<m>, Index> rows[own_rows];
  const T* sources[turns];  // null for zeros

  KG_DEVICE Gatherer(const P& product, const Tile<Index>& tile)
      : product(product), matrix(product.template locate<batch>(tile.matrix)) {
    #pragma unroll
    for (int own = 0; own < own_rows; ++own) {
      const int turn = shares ? own * team + member() : own;
      rows[own] = product.template locate_within<m>(tile.row + turn * rows_at_once + first_row());
    }
  }

  static KG_DEVICE int first_row() { return warpgroup::thread() / team; }
  static KG_DEVICE int member() { return threadIdx.x % team; }

  // Finds this thread's chunks of the step that starts at `first`.
  KG_DEVICE void aim(Index first) {
    const Index own_depth = first + member() * chunk;
    const auto depth = product.template locate_within<k, chunk>(shares ? first : own_depth);
    const T* found[own_rows];
    #pragma unroll
    for (int own = 0; own < own_rows; ++own) {
      found[own] = product.left.at(matrix, rows[own], depth).address();
    }
    #pragma unroll
    for (int turn = 0; turn < turns; ++turn) {
      u64 source = reinterpret_cast<u64>(found[shares ? turn / team : turn]);
      if constexpr (shares) source = __shfl_sync(~0u, source, turn % team, team);
      const bool exists = source && own_depth < product.template count<k>();
      sources[turn] = exists ? reinterpret_cast<const T*>(source + shares * 16 * member()) : nullptr;
    }
  }

  template <typename Operand>
  KG_DEVICE void copy(AsyncCopies& copies, Operand& tile) const {
    T* const place = tile.at(first_row(), member() * chunk);
    #pragma unroll
    for (int turn = 0; turn < turns; ++turn) {
      copies.start(place + turn * rows_at_once * step_depth<T>, sources[turn], sources[turn]);
    }
  }
};

}  // namespace kg::hopper
