// kgen:029821aedab9253b (a checksum: kgen build will not overwrite edits without --force)
// The end of a tile in the wgmma product: each warp takes 16 rows of sums through the result port.
#pragma once

#include "tma.cuh"
#include "wgmma.cuh"
#include "product_wgmma_plan.cuh"

namespace kg::hopper {

// A warp's two boxes: it fills one while the copy engine stores the other.
template <typename Plan, typename Result, bool = Plan::exit == Exit::boxes>
struct Outbox {};

template <typename Plan, typename Result>
struct Outbox<Plan, Result, true> {
  template <typename T>
  static __device__ T element_of(T*);
  using T = decltype(element_of(static_cast<Result*>(nullptr)->base()));

  SwizzledTile<T, warp_rows, Plan::piece> boxes[2];
};

template <typename Plan, typename P>
struct Finisher {
  using Result = decltype(P::result);
  using Index = typename P::Index;
  using Total = typename P::Sum;
  using Sums = Total[P::dots * Plan::tile_n / 2];
  static constexpr int vec = Plan::exit == Exit::singles ? 1 : 2;
  static constexpr int columns = Plan::piece, sites = columns / 2 / vec;

  const P& product;
  const TensorMap& map;
  Outbox<Plan, Result>& outbox;
  u32 stored = 0;

  // `first` is the row of the tile at which the slab starts.
  KG_DEVICE void finish(const Tile<Index>& tile, int first, const Sums& sums) {
    const Index top = tile.row + first + warpgroup::index_of_warp() * warp_rows;
    if (top < tile.own_row || top >= product.template count<m>()) return;
    #pragma unroll
    for (int column = 0; column < Plan::tile_n; column += columns) {
      const Index left = tile.column + column;
      if (left < tile.own_column || left >= product.template count<n>()) continue;
      if constexpr (Plan::exit == Exit::parts) {
        write_part(tile, top, left, sums + column / 2);
      } else {
        write_piece(tile.matrix, top, left, sums + column / 2);
      }
    }
  }

  static KG_DEVICE int row_of(int sum) { return threadIdx.x % 32 / 4 + (sum & 2) * 4; }

  KG_DEVICE bool exists(Index row, Index column) const {
    return row < product.template count<m>() && column < product.template count<n>();
  }

  KG_DEVICE void write_piece(Index matrix, Index top, Index left, const Total* sums) {
    const auto site_of = [&](int site) {
      const Index row = top + row_of(site * vec), column = left + wgmma::column_of(site * vec);
      return product.result.at(product.template locate<batch>(matrix),
                               product.template locate_within<m>(row),
                               product.template locate_within<n, vec>(column));
    };
    decltype(site_of(0).template load<n, vec>()) loaded[sites];
    Lanes<Total, vec> given[sites][P::dots];
    #pragma unroll
    for (int site = 0; site < sites; ++site) {
      loaded[site] = site_of(site).template load<n, vec>();
      #pragma unroll
      for (int at = 0; at < P::dots * vec; ++at) {
        given[site][at / vec][at % vec] = sums[at / vec * Plan::tile_n / 2 + site * vec + at % vec];
      }
    }
    if constexpr (Plan::exit == Exit::boxes) {
      using T = typename Outbox<Plan, Result>::T;
      Pack<T, 2> pairs[sites];
      #pragma unroll
      for (int site = 0; site < sites; ++site) {
        const auto lanes =
            site_of(site).template finish_unstored<n, 2>(loaded[site], given[site]);
        pairs[site] = make_pack<T, 2>([&](int lane) { return lanes[lane]; });
      }
      const auto first = product.result.at(product.template locate<batch>(matrix),
                                           product.template locate<m>(0),
                                           product.template locate<n>(0));
      store_box(pairs, matrix_coordinate(product.result, first), top, left);
    } else {
      #pragma unroll
      for (int site = 0; site < sites; ++site) {
        if (exists(top + row_of(site * vec), left + wgmma::column_of(site * vec))) {
          site_of(site).template finish<n, vec>(loaded[site], given[site]);
        }
      }
    }
  }

  template <typename T>
  KG_DEVICE void store_box(const Pack<T, 2> (&pairs)[sites], int matrix, int top, int left) {
    auto& box = outbox.boxes[stored++ % 2];
    const u32 lane = threadIdx.x % 32;
    tma::wait_for_stores<1>();
    __syncwarp();
    #pragma unroll
    for (int site = 0; site < sites; site += sizeof(T) == 2 ? 4 : 1) {
      if constexpr (sizeof(T) == 2) {
        const u32 words[] = {pairs[site].words[0], pairs[site + 1].words[0],
                             pairs[site + 2].words[0], pairs[site + 3].words[0]};
        store_matrices(box.at(lane % 16, site * 4 + lane / 16 * 8), words);
      } else {
        T* place = box.at(row_of(2 * site), wgmma::column_of(2 * site));
        *reinterpret_cast<Pack<T, 2>*>(place) = pairs[site];
      }
    }
    publish_shared();
    __syncwarp();
    if (warpgroup::elect()) {
      tma::store(map, &box, left, top, matrix);
      tma::commit_stores();
    }
  }

  KG_DEVICE void write_part(const Tile<Index>& tile, Index top, Index left, const Total* sums) {
    #pragma unroll
    for (int dot = 0; dot < P::dots; ++dot, sums += Plan::tile_n / 2) {
      #pragma unroll
      for (int sum = 0; sum < columns / 2; sum += 2) {
        const Index row = top + row_of(sum), column = left + wgmma::column_of(sum);
        if (!exists(row, column)) continue;
        Lanes<Total, 2> pair;
        pair[0] = sums[sum], pair[1] = sums[sum + 1];
        store(product.partial(tile.part.number, dot, tile.matrix, row, column), pair);
      }
    }
  }
};

}  // namespace kg::hopper
