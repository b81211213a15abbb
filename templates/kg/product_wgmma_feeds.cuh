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
// Eight threads of the warpgroup copy each row of a step.
template <typename Plan, typename P>
struct Gatherer {
  using Index = typename P::Index;
  using T = typename P::LeftElement;
  static constexpr int chunk = 16 / sizeof(T), rows_at_once = warpgroup::threads / 8;
  static constexpr int turns = Plan::tile_m / rows_at_once;

  const P& product;
  Point<P::Space::template rank<batch>, Index> matrix;
  Point<P::Space::template rank<m>, Index> rows[turns];
  const T* starts[turns];

  KG_DEVICE Gatherer(const P& product, const Tile<Index>& tile)
      : product(product), matrix(product.template locate<batch>(tile.matrix)) {
    #pragma unroll
    for (int turn = 0; turn < turns; ++turn) {
      rows[turn] = product.template locate_within<m>(tile.row + row_of(turn));
      if constexpr (Plan::left == Feed::by_rows) {
        starts[turn] = address_of(turn, product.template locate<k>(0));
      }
    }
  }

  static KG_DEVICE int row_of(int turn) { return turn * rows_at_once + warpgroup::thread() / 8; }

  template <typename Depth>
  KG_DEVICE const T* address_of(int turn, const Depth& depth) const {
    return product.left.at(matrix, rows[turn], depth).address();
  }

  template <typename Operand>
  KG_DEVICE void copy(AsyncCopies& copies, Operand& tile, Index first) const {
    const int column = threadIdx.x % 8 * chunk;
    const Index depth = first + column;
    const bool is_inside = depth < product.template count<k>();
    const auto point = product.template locate_within<k, chunk>(depth);
    T* const place = tile.at(row_of(0), column);
    #pragma unroll
    for (int turn = 0; turn < turns; ++turn) {
      const T* source = Plan::left == Feed::by_rows ? starts[turn] : address_of(turn, point);
      const bool exists = is_inside && source;
      if constexpr (Plan::left == Feed::by_rows) source += depth;
      copies.start(place + turn * rows_at_once * step_depth<T>, source, exists);
    }
  }
};

}  // namespace kg::hopper
