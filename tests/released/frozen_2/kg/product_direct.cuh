// kgen:85844c37b13cdbe1 (a checksum: kgen build will not overwrite edits without --force)
// A product with too little to reuse for tiles to pay: a matrix and a vector, a depthwise
// convolution, a batch of tiny matrices. Threads read their operands straight from memory.
#pragma once

#include "product_reads.cuh"
#include "shared.cuh"

namespace kg::product {

// A cell is Rows by Columns runs of results, and Team threads share its sum over k, each with Items
// loads in flight. Runs have Vec elements along the group Along, which may be k itself.
// Neighbouring threads go along Along, and neighbouring cells along Fastest.
template <int Along, int Vec, int Fastest, int Rows, int Columns, int Team, int Items, int Threads,
          typename P>
KG_DEVICE void direct(const P& product) {
  using Index = typename P::Index;
  using Sum = typename P::Sum;
  constexpr int dots = P::dots, cells = Threads / Team, lanes = Along == k ? 1 : Vec;
  constexpr int batch_vec = Along == batch ? Vec : 1, m_vec = Along == m ? Vec : 1;
  constexpr int n_vec = Along == n ? Vec : 1, k_vec = Along == k ? Vec : 1;
  constexpr int apart = Along == k ? 1 : cells;  // from one thread of a team to the next
  const int member = threadIdx.x / apart % Team;

  u32 block;
  const auto part = product.part_of(block);
  using Unsigned = unsigned_of_size<sizeof(Index)>;
  const Unsigned extents[] = {Unsigned(count<batch>(product) / batch_vec),
                              Unsigned(pieces(count<m>(product), Rows * m_vec)),
                              Unsigned(pieces(count<n>(product), Columns * n_vec))};
  constexpr int next = Fastest == n ? m : n, slowest = Fastest == batch ? m : batch;
  Unsigned cell[3];
  const Unsigned number =
      Unsigned(block) * cells + (Along == k ? threadIdx.x / Team : threadIdx.x % cells);
  cell[Fastest] = number % extents[Fastest];
  cell[next] = number / extents[Fastest] % extents[next];
  cell[slowest] = number / extents[Fastest] / extents[next];
  const bool has_cell = cell[slowest] < extents[slowest];

  // A cell's runs are spread out, so that those of neighbouring threads are neighbours.
  const auto row_of = [&](int i) { return Index(cell[m] + i * extents[m]) * m_vec; };
  const auto column_of = [&](int j) { return Index(cell[n] + j * extents[n]) * n_vec; };
  const auto matrix = locate_within<batch, batch_vec>(product, cell[batch] * batch_vec);
  PointOf<P, m> rows[Rows];
  PointOf<P, n> columns[Columns];
  #pragma unroll
  for (int i = 0; i < Rows; ++i) rows[i] = locate_within<m, m_vec>(product, row_of(i));
  #pragma unroll
  for (int j = 0; j < Columns; ++j) columns[j] = locate_within<n, n_vec>(product, column_of(j));

  constexpr int left_vec = Along == n ? 1 : Vec, right_vec = Along == m ? 1 : Vec;
  Lanes<Sum, lanes> sums[Rows * Columns][dots] = {};
  for (Index start = part.first; start < part.end; start += Items * Team * k_vec) {
    const Index first = start + member * k_vec;
    Reads<P, m, 0, Along == n ? k : Along, left_vec, Rows> left[Items];
    Reads<P, n, 0, Along == m ? k : Along, right_vec, Columns> right[Items];
    Reads<P, n, dots - 1, Along == m ? k : Along, right_vec, Columns> right_2[Items];
    #pragma unroll
    for (int item = 0; item < Items; ++item) {
      const auto depth = locate_within<k, k_vec>(product, first + item * Team * k_vec);
      right[item].load(product, matrix, columns, depth);
      if constexpr (dots == 2) right_2[item].load(product, matrix, columns, depth);
      left[item].load(product, matrix, rows, depth);
    }
    #pragma unroll
    for (int item = 0; item < Items; ++item) {
      const bool is_inside = Items * Team == 1 || first + item * Team * k_vec < part.end;
      Pack<typename P::LeftElement, left_vec> a[Rows];
      #pragma unroll
      for (int i = 0; i < Rows; ++i) {
        a[i] = packed<typename P::LeftElement>(left[item][i], is_inside);
      }
      #pragma unroll
      for (int each = 0; each < dots * Columns; ++each) {
        const int dot = each / Columns, j = each % Columns;
        const auto b =
            packed<typename P::RightElement>(dot ? right_2[item][j] : right[item][j], is_inside);
        #pragma unroll
        for (int i = 0; i < Rows; ++i) {
          #pragma unroll
          for (int lane = 0; lane < Vec; ++lane) {
            Sum& sum = sums[i * Columns + j][dot][lane % lanes];
            sum =
                multiply_add(cast<Sum>(a[i][lane % left_vec]), cast<Sum>(b[lane % right_vec]), sum);
          }
        }
      }
    }
  }

  constexpr int total = Rows * Columns * dots * lanes;
  const auto sum_at = [&](int each) -> Sum& {
    return sums[each / lanes / dots][each / lanes % dots][each % lanes];
  };
  constexpr int in_warp = apart >= 32 ? 1 : Team < 32 / apart ? Team : 32 / apart;
  #pragma unroll
  for (int gap = 1; gap < in_warp; gap *= 2) {
    #pragma unroll
    for (int each = 0; each < total; ++each) {
      sum_at(each) = plus(sum_at(each), Sum(__shfl_xor_sync(~0u, sum_at(each), gap * apart)));
    }
  }
  if constexpr (Team > in_warp) {
    const auto shared = dynamic_shared<Sum[Threads]>();
    #pragma unroll
    for (int each = 0; each < total; ++each) {
      if (member % in_warp == 0) shared[each][threadIdx.x] = sum_at(each);
    }
    __syncthreads();
    for (int other = in_warp; member == 0 && other < Team; other += in_warp) {
      #pragma unroll
      for (int each = 0; each < total; ++each) {
        sum_at(each) = plus(sum_at(each), shared[each][threadIdx.x + other * apart]);
      }
    }
  }

  if (member != 0 || !has_cell) return;
  #pragma unroll
  for (int each = 0; each < Rows * Columns; ++each) {
    const Index row = row_of(each / Columns), column = column_of(each % Columns);
    if (row >= count<m>(product) || column >= count<n>(product)) continue;
    product.template put<Along == k ? n : Along>(part.number, cell[batch] * batch_vec, row, column,
                                                 sums[each]);
  }
}

}  // namespace kg::product
