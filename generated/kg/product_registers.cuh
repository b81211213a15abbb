// kgen:b68a20567a521889 (a checksum: kgen build will not overwrite edits without --force)
// A product in ordinary arithmetic. Each thread keeps a small tile of sums, and adds to it the
// outer product of a column and a row from shared memory, while the next step's operands are on
// their way.
#pragma once

#include "product_tiles.cuh"

namespace kg::product {

// Stores what a feeder has loaded, with a row for each position along k.
template <typename Source, typename Sum, int Depth, int Pitch>
KG_DEVICE void keep_by_depth(const Source& feeder, Sum (&to)[Depth][Pitch]) {
  feeder.template finish<Sum>([&](int row, int column, const Pack<Sum, Source::vec>& pack) {
    if constexpr (Source::is_along_k) {
      #pragma unroll
      for (int lane = 0; lane < Source::vec; ++lane) to[column + lane][row] = pack[lane];
    } else {
      store(&to[row][column], Lanes<Sum, Source::vec>(pack));
    }
  });
}

// A block takes Rows by Columns results, and a thread OwnRows by OwnColumns of each dot.
template <int Rows, int Columns, int Depth, int OwnRows, int OwnColumns, typename LeftRuns,
          typename RightRuns, typename ResultRuns, typename P>
KG_DEVICE void in_registers(const P& product) {
  using Sum = typename P::Sum;
  constexpr int down = Rows / OwnRows, across = Columns / OwnColumns, threads = down * across;
  constexpr int quad = 4, dots = P::dots;

  // The padding spreads a transposing store over the banks.
  struct alignas(16) Operands {
    Sum left[Depth][Rows + quad];
    Sum right[dots][Depth][Columns + quad];
  };
  Operands* const operands = dynamic_shared<Operands>();

  const auto tile = tile_of<Rows, Columns>(product);
  Feeder<P, m, 0, Rows, Depth, threads, LeftRuns> left(product, tile);
  Feeder<P, n, 0, Columns, Depth, threads, RightRuns> right(product, tile);
  Feeder<P, n, dots - 1, Columns, Depth, threads, RightRuns> right_2(product, tile);
  Steps<typename P::Index, Depth> steps(tile.part);

  const auto start = [&] {
    left.load(steps);
    right.load(steps);
    if constexpr (dots == 2) right_2.load(steps);
  };
  const auto finish = [&](Operands& to) {
    keep_by_depth(left, to.left);
    keep_by_depth(right, to.right[0]);
    if constexpr (dots == 2) keep_by_depth(right_2, to.right[1]);
  };

  // A warp is 4 threads by 8, and a thread's quads are spread across the tile, so that each load
  // of a warp reads neighbouring quads.
  const int warp = threadIdx.x / 32, lane = threadIdx.x % 32;
  const int own_row = (warp / (across / 8) * 4 + lane / 16 * 2 + lane % 2) * quad;
  const int own_column = (warp % (across / 8) * 8 + lane / 2 % 8) * quad;

  Sum sums[dots][OwnRows][OwnColumns] = {};
  if (steps.remain()) {
    start();
    finish(operands[0]);
  }
  for (int turn = 0; steps.remain(); turn ^= 1) {
    // Before the barrier, or the compiler would put the loads off until their values are needed.
    // The last step is read twice, which is cheaper than a branch.
    steps.advance();
    start();
    __syncthreads();
    const Operands& from = operands[turn];
    #pragma unroll
    for (int depth = 0; depth < Depth; ++depth) {
      Pack<Sum, quad> a[OwnRows / quad], b[dots][OwnColumns / quad];
      #pragma unroll
      for (int i = 0; i < OwnRows / quad; ++i) {
        a[i] = load<quad>(&from.left[depth][i * down * quad + own_row]);
      }
      #pragma unroll
      for (int dot = 0; dot < dots; ++dot) {
        #pragma unroll
        for (int j = 0; j < OwnColumns / quad; ++j) {
          b[dot][j] = load<quad>(&from.right[dot][depth][j * across * quad + own_column]);
        }
        #pragma unroll
        for (int i = 0; i < OwnRows; ++i) {
          #pragma unroll
          for (int step = 0; step < OwnColumns; ++step) {
            const int j = i % 2 ? OwnColumns - 1 - step : step;  // to and fro reuses an operand
            sums[dot][i][j] =
                multiply_add(a[i / quad][i % quad], b[dot][j / quad][j % quad], sums[dot][i][j]);
          }
        }
      }
    }
    finish(operands[turn ^ 1]);
  }

  __syncthreads();
  auto& shared = *dynamic_shared<SharedSums<P, Rows, Columns, threads, ResultRuns>>();
  #pragma unroll
  for (int dot = 0; dot < dots; ++dot) {
    #pragma unroll
    for (int i = 0; i < OwnRows; ++i) {
      #pragma unroll
      for (int j = 0; j < OwnColumns; ++j) {
        const int row = i / quad * down * quad + own_row + i % quad;
        // One at a time: a vector store would tie each sum to the register bank of its operand.
        volatile Sum& place = shared.at(dot, row, j / quad * across * quad + own_column + j % quad);
        place = sums[dot][i][j];
      }
    }
  }
  shared.put(product, tile);
}

}  // namespace kg::product
