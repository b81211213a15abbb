// A product with at most 16 rows or columns, whose other operand is read once, along k. That goes
// from memory straight into mma fragments, since the order of k is free so long as both sides
// agree: each lane takes Vec neighbours of a row, wherever the instruction believes them to be.
#pragma once

#include "mma.cuh"
#include "product_reads.cuh"

namespace kg::product {

// Adds the products of the runs that the lanes hold: of rows g and g + 8, and of column g.
template <typename A, typename B, int Vec>
KG_DEVICE void multiply_runs(mma::sum_t<A> (&sums)[4], const Pack<A, Vec> (&a)[2], const Pack<B, Vec>& b) {
  #pragma unroll
  for (int word = 0; word < Pack<A, Vec>::word_count; word += 2) {
    mma::A rows{{a[0].words[word], a[1].words[word], a[0].words[word + 1], a[1].words[word + 1]}};
    mma::B columns{{b.words[word], b.words[word + 1]}};
    mma::round_off<A>(rows);
    mma::round_off<B>(columns);
    mma::multiply<A, B>(sums, rows, columns);
  }
}

// A block takes 16 * Strips positions along Wide, and all 8 * Bunches along the other group. Its
// warps take turns along k, each with Items runs in flight for each row. If Even, k is a whole
// number of turns.
template <int Wide, int Strips, int Bunches, int Warps, int Vec, int Items, bool Even,
          bool LeftWhole, bool RightWhole, typename P>
KG_DEVICE void thin(const P& product) {
  using Index = typename P::Index;
  using Sum = typename P::Sum;
  using LeftType = element_t<typename P::LeftElement, typename P::RightElement>;
  using RightType = element_t<typename P::RightElement, typename P::LeftElement>;
  using A = conditional_t<Wide == m, LeftType, RightType>;
  using B = conditional_t<Wide == m, RightType, LeftType>;
  constexpr int Few = Wide == m ? n : m, dots = P::dots, rows = 16 * Strips, few = 8 * Bunches;
  static_assert(dots == 1 || Wide == n);

  u32 block;
  const auto part = product.part_of(block);
  const u32 tiles = pieces(product.template count<Wide>(), rows);
  const Index number = block / tiles, top = Index(block % tiles) * rows;
  const auto matrix = product.template locate<batch>(number);
  const int warp = threadIdx.x / 32, g = threadIdx.x % 32 / 4, t = threadIdx.x % 4;

  decltype(product.template locate<Wide>(0)) wide_points[2 * Strips];
  decltype(product.template locate<Few>(0)) few_points[Bunches];
  #pragma unroll
  for (int i = 0; i < 2 * Strips; ++i) wide_points[i] = product.template locate_within<Wide>(top + 8 * i + g);
  #pragma unroll
  for (int j = 0; j < Bunches; ++j) few_points[j] = product.template locate_within<Few>(8 * j + g);

  Sum sums[dots][Strips][Bunches][4] = {};
  constexpr int span = 4 * Vec;  // of k, in one run of a warp
  for (Index first = part.first + warp * Items * span; first < part.end; first += Warps * Items * span) {
    Reads<P, Wide, 0, k, Vec, 2 * Strips, Wide == m ? LeftWhole : RightWhole> wide[Items];
    Reads<P, Wide, dots - 1, k, Vec, 2 * Strips, RightWhole> wide_2[Items];
    Reads<P, Few, 0, k, Vec, Bunches, Wide == m ? RightWhole : LeftWhole> narrow[Items];
    #pragma unroll
    for (int item = 0; item < Items; ++item) {
      const Index own = first + item * span + t * Vec;
      const auto depth = Even ? product.template locate<k>(own) : product.template locate_within<k, Vec>(own);
      wide[item].load(product, matrix, wide_points, depth);
      if constexpr (dots == 2) wide_2[item].load(product, matrix, wide_points, depth);
      narrow[item].load(product, matrix, few_points, depth);
    }
    __syncwarp();  // or the compiler puts each load off until its value is needed

    #pragma unroll
    for (int item = 0; item < Items; ++item) {
      const Index start = first + item * span;
      const bool is_inside = Even || start + t * Vec < part.end;
      Pack<B, Vec> b[Bunches];
      #pragma unroll
      for (int j = 0; j < Bunches; ++j) b[j] = packed<B>(narrow[item][j], is_inside);
      #pragma unroll
      for (int strip = 0; strip < dots * Strips; ++strip) {
        const int dot = strip / Strips, i = strip % Strips;
        Pack<A, Vec> a[2];
        #pragma unroll
        for (int half = 0; half < 2; ++half) {
          a[half] = packed<A>(dot ? wide_2[item][2 * i + half] : wide[item][2 * i + half], is_inside);
        }
        #pragma unroll
        for (int j = 0; j < Bunches; ++j) {
          if constexpr (P::is_scaled) {
            mma::sum_t<A> unscaled[4] = {};
            multiply_runs(unscaled, a, b[j]);
            if (!Even && start >= part.end) continue;
            const auto depth = product.template locate<k>(start);
            #pragma unroll
            for (int e = 0; e < 4; ++e) {
              const f32 scale = product.template scale<Wide>(matrix, top + 16 * i + e / 2 * 8 + g, depth) *
                                product.template scale<Few>(matrix, 8 * j + 2 * t + e % 2, depth);
              sums[dot][i][j][e] += f32(unscaled[e]) * scale;
            }
          } else {
            multiply_runs(sums[dot][i][j], a, b[j]);
          }
        }
      }
    }
  }

  // The padding keeps a fragment's columns in different banks.
  const auto shared = dynamic_shared<Sum[dots][few][rows + 4]>();
  #pragma unroll
  for (int each = 0; each < dots * Strips * Bunches * 4; ++each) {
    const int dot = each / 4 / Bunches / Strips, i = each / 4 / Bunches % Strips, j = each / 4 % Bunches;
    const int e = each % 4;
    shared[warp][dot][8 * j + 2 * t + e % 2][16 * i + e / 2 * 8 + g] = sums[dot][i][j][e];
  }
  __syncthreads();
  for (int result = threadIdx.x; result < rows * product.template count<Few>(); result += 32 * Warps) {
    const Index along = top + result % rows, other = result / rows;
    if (along >= product.template count<Wide>()) continue;
    Lanes<Sum, 1> totals[dots] = {};
    #pragma unroll
    for (int each = 0; each < dots * Warps; ++each) {
      Sum& total = totals[each / Warps][0];
      total = plus(total, shared[each % Warps][each / Warps][other][result % rows]);
    }
    product.template put<Wide>(part.number, number, Wide == m ? along : other, Wide == m ? other : along, totals);
  }
}

}  // namespace kg::product
