// kgen:d32f284327afa5d8 (a checksum: kgen build will not overwrite edits without --force)
// A product with at most 16 rows or columns, whose other operand is read once, along k. That goes
// from memory straight into mma fragments, since the order of k is free so long as both sides
// agree: each lane takes Vec neighbours of a row, wherever the instruction believes them to be.
#pragma once

#include "mma.cuh"
#include "product_reads.cuh"

namespace kg::product {

// Adds the products of the runs that the lanes hold: of rows g and g + 8, and of column g.
template <typename A, typename B, int Vec>
KG_DEVICE void multiply_runs(mma::sum_t<A> (&sums)[4], const Pack<A, Vec> (&a)[2],
                             const Pack<B, Vec>& b) {
  #pragma unroll
  for (int word = 0; word < Pack<A, Vec>::word_count; word += 2) {
    mma::A rows{{a[0].words[word], a[1].words[word], a[0].words[word + 1], a[1].words[word + 1]}};
    mma::B columns{{b.words[word], b.words[word + 1]}};
    mma::round_off<A>(rows);
    mma::round_off<B>(columns);
    mma::multiply<A, B>(sums, rows, columns);
  }
}

// A block takes 16 positions along Wide, and all 8 * Bunches along the other group. Its warps take
// turns along k, each with Items runs in flight for each row. If Even, k is a whole number of
// turns.
template <int Wide, int Bunches, int Warps, int Vec, int Items, bool Even, bool LeftWhole,
          bool RightWhole, typename P>
KG_DEVICE void thin(const P& product) {
  using Index = typename P::Index;
  using Sum = typename P::Sum;
  using LeftType = element_t<typename P::LeftElement, typename P::RightElement>;
  using RightType = element_t<typename P::RightElement, typename P::LeftElement>;
  using A = conditional_t<Wide == m, LeftType, RightType>;
  using B = conditional_t<Wide == m, RightType, LeftType>;
  constexpr int Few = Wide == m ? n : m, dots = P::dots, rows = 16;
  constexpr int span = 4 * Vec, turn = Items * span;  // of k, for a warp
  static_assert(dots == 1 || Wide == n);

  u32 block;
  const auto part = product.part_of(block);
  const u32 tiles = pieces(count<Wide>(product), rows);
  const Index number = block / tiles, top = Index(block % tiles) * rows;
  const auto matrix = locate<batch>(product, number);
  const int warp = threadIdx.x / 32, g = threadIdx.x % 32 / 4, t = threadIdx.x % 4;

  const PointOf<P, Wide> wide_points[] = {locate_within<Wide>(product, top + g),
                                          locate_within<Wide>(product, top + g + 8)};
  PointOf<P, Few> few_points[Bunches];
  #pragma unroll
  for (int j = 0; j < Bunches; ++j) few_points[j] = locate_within<Few>(product, 8 * j + g);

  Sum sums[dots][Bunches][4] = {};
  for (Index first = part.first + warp * turn; first < part.end; first += Warps * turn) {
    Reads<P, Wide, 0, k, Vec, 2, Wide == m ? LeftWhole : RightWhole> wide[Items];
    Reads<P, Wide, dots - 1, k, Vec, 2, RightWhole> wide_2[Items];
    Reads<P, Few, 0, k, Vec, Bunches, Wide == m ? RightWhole : LeftWhole> few[Items];
    #pragma unroll
    for (int item = 0; item < Items; ++item) {
      const Index own = first + item * span + t * Vec;
      const auto depth = Even ? locate<k>(product, own) : locate_within<k, Vec>(product, own);
      wide[item].load(product, matrix, wide_points, depth);
      if constexpr (dots == 2) wide_2[item].load(product, matrix, wide_points, depth);
      few[item].load(product, matrix, few_points, depth);
    }
    __syncwarp();  // or the compiler puts each load off until its value is needed

    mma::sum_t<A> unscaled[Bunches][4] = {};  // a turn is then one block of k
    #pragma unroll
    for (int each = 0; each < Items * dots; ++each) {
      const int item = each / dots, dot = each % dots;
      const Index start = first + item * span;
      if (!Even && start >= part.end) break;
      const bool is_inside = Even || start + t * Vec < part.end;
      const Pack<A, Vec> a[] = {packed<A>(dot ? wide_2[item][0] : wide[item][0], is_inside),
                                packed<A>(dot ? wide_2[item][1] : wide[item][1], is_inside)};
      #pragma unroll
      for (int j = 0; j < Bunches; ++j) {
        const auto b = packed<B>(few[item][j], is_inside);
        if constexpr (P::is_scaled) {
          multiply_runs(unscaled[j], a, b);
        } else {
          multiply_runs(sums[dot][j], a, b);
        }
      }
    }

    if constexpr (P::is_scaled) {
      const auto depth = locate<k>(product, first);
      #pragma unroll
      for (int each = 0; each < Bunches * 4; ++each) {
        const int j = each / 4, e = each % 4;
        const f32 of_row = product.template scale<Wide>(matrix, top + e / 2 * 8 + g, depth);
        const f32 of_column = product.template scale<Few>(matrix, 8 * j + 2 * t + e % 2, depth);
        sums[0][j][e] += f32(unscaled[j][e]) * (of_row * of_column);
      }
    }
  }

  // The padding keeps a fragment's columns in different banks.
  const auto shared = dynamic_shared<Sum[dots][8 * Bunches][rows + 4]>();
  #pragma unroll
  for (int each = 0; each < dots * Bunches * 4; ++each) {
    const int dot = each / 4 / Bunches, j = each / 4 % Bunches, e = each % 4;
    shared[warp][dot][8 * j + 2 * t + e % 2][e / 2 * 8 + g] = sums[dot][j][e];
  }
  __syncthreads();
  for (int result = threadIdx.x; result < rows * count<Few>(product); result += 32 * Warps) {
    const Index along = top + result % rows, other = result / rows;
    if (along >= count<Wide>(product)) continue;
    Lanes<Sum, 1> totals[dots] = {};
    #pragma unroll
    for (int each = 0; each < dots * Warps; ++each) {
      Sum& total = totals[each / Warps][0];
      total = plus(total, shared[each % Warps][each / Warps][other][result % rows]);
    }
    const Index row = Wide == m ? along : other, column = Wide == m ? other : along;
    product.template put<Wide>(part.number, number, row, column, totals);
  }
}

}  // namespace kg::product
