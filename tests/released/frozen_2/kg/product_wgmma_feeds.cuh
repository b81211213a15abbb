// kgen:113bffaff562b94c (a checksum: kgen build will not overwrite edits without --force)
// The ways in which one operand of the wgmma product reaches shared memory. A feeder is made for
// each tile, and `feed`s one step of it at a time.
#pragma once

#include "async_copy.cuh"
#include "mma.cuh"
#include "product_reads.cuh"
#include "product_wgmma_ring.cuh"

namespace kg::hopper {

// What they all know. The operand varies along Own, and has `edge` rows or columns in the stage.
template <typename Plan, typename P, int Own, int Dot>
struct Side {
  using Index = typename P::Index;
  using T = element_of<P, Own>;
  static constexpr Feed how = Own == m ? Plan::left : Plan::right;
  static constexpr int edge = Own == m ? Plan::tile_m : Plan::tile_n, place = Dot * edge;
  static constexpr int sharers = Own == m ? Plan::cluster_n : Plan::cluster_m;
  static constexpr int chunk = 16 / sizeof(T), chunks = 8;  // elements of one, and in a row

  static KG_DEVICE Index first_of(const Tile<Index>& tile) {
    return Own == m ? tile.row : tile.column;
  }

  // A box has no more rows than the operand. The rest of the tile only makes sums that are dropped.
  static KG_DEVICE u32 box_bytes(const P& product) {
    if (how != Feed::along_k || sharers > 1) return is_boxed(how) ? 128 * edge : 0;
    return 128 * lesser<Index>(edge, product.template count<Own>());
  }
};

// One thread has the copy engine do it. Blocks that share the operand each load a part of its rows.
template <typename Plan, typename P, int Own, int Dot>
struct BoxFeeder {
  using S = Side<Plan, P, Own, Dot>;
  static constexpr int sharers = S::sharers;

  int matrix, first;

  KG_DEVICE BoxFeeder(const P& product, const Tile<typename P::Index>& tile)
      : first(S::first_of(tile)) {
    const auto site = product.template site<Own, Dot>(product.template locate<batch>(tile.matrix),
                                                      product.template locate<Own>(0),
                                                      product.template locate<k>(0));
    matrix = matrix_coordinate(product.template operand<Own, Dot>(), site);
  }

  template <typename Operand>
  KG_DEVICE void feed(const TensorMap& map, Operand& tile, Barrier& full, int depth) const {
    tma::load_own_part<sharers>([&](int part) {
      if constexpr (S::how == Feed::along_k) {
        const int row = part * (S::edge / sharers);
        void* box = tile.panel(0, S::place + row);
        tma::multicast<sharers>(map, box, full, depth, first + row, matrix);
      } else {
        const int row = part * (Operand::rows / sharers);
        #pragma unroll
        for (int column = 0; column < S::edge; column += Operand::panel_columns) {
          void* box = tile.panel((S::place + column) / Operand::panel_columns, row);
          tma::multicast<sharers>(map, box, full, first + column, depth + row, matrix);
        }
      }
    });
  }
};

// For a move that no tensor map describes, such as a convolution's patches or gathered rows. Eight
// threads copy each row of a step, a chunk each. Where that row is contiguous, each of the eight
// finds the address of a different row, and tells the others.
template <typename Plan, typename P, int Own, int Dot>
struct CopyFeeder {
  using S = Side<Plan, P, Own, Dot>;
  using Index = typename P::Index;
  using T = typename S::T;
  static constexpr int team = S::chunks, rows_at_once = warpgroup::threads / team;
  static constexpr int turns = S::edge / rows_at_once;
  static constexpr bool shares = S::how == Feed::by_rows;
  static constexpr int own_rows = shares ? (turns + team - 1) / team : turns;

  const P& product;
  Point<P::Space::template rank<batch>, Index> matrix;
  Point<P::Space::template rank<Own>, Index> rows[own_rows];

  KG_DEVICE CopyFeeder(const P& product, const Tile<Index>& tile)
      : product(product), matrix(product.template locate<batch>(tile.matrix)) {
    #pragma unroll
    for (int own = 0; own < own_rows; ++own) {
      const int row = (shares ? own * team + member() : own) * rows_at_once + first_row();
      rows[own] = product.template locate_within<Own>(S::first_of(tile) + row);
    }
  }

  static KG_DEVICE int first_row() { return warpgroup::thread() / team; }
  static KG_DEVICE int member() { return threadIdx.x % team; }

  template <typename Operand>
  KG_DEVICE void feed(AsyncCopies& copies, Operand& tile, Index first) const {
    const Index own_depth = first + member() * S::chunk;
    const auto depth = product.template locate_within<k, S::chunk>(shares ? first : own_depth);
    const T* found[own_rows];
    #pragma unroll
    for (int own = 0; own < own_rows; ++own) {
      found[own] = product.template site<Own, Dot>(matrix, rows[own], depth).address();
    }
    T* const target = tile.at(S::place + first_row(), member() * S::chunk);
    #pragma unroll
    for (int turn = 0; turn < turns; ++turn) {
      u64 source = reinterpret_cast<u64>(found[shares ? turn / team : turn]);
      if constexpr (shares) source = __shfl_sync(~0u, source, turn % team, team);
      const bool exists = source && own_depth < product.template count<k>();
      copies.start(target + turn * rows_at_once * step_depth<T>,
                   reinterpret_cast<const void*>(source + shares * 16 * member()), exists);
    }
  }
};

KG_FUNCTION constexpr int largest_divisor(int count, int most) {
  return count % most ? largest_divisor(count, most - 1) : most;
}

// For any formula: threads run the port along the rows of the tile's panels, `vec` elements each.
template <typename Plan, typename P, int Own, int Dot>
struct FormulaFeeder {
  using S = Side<Plan, P, Own, Dot>;
  using Index = typename P::Index;
  using T = typename S::T;
  static constexpr bool is_across = lies_across(S::how);
  static constexpr int vec = Own == m ? Plan::left_vec : Plan::right_vec;
  static constexpr int team = step_depth<T> / vec, rows_at_once = warpgroup::threads / team;
  static constexpr int turns = (is_across ? step_depth<T> : S::edge) / rows_at_once;
  static constexpr int bunch = largest_divisor(turns, Plan::bunch);  // of runs that load together

  const P& product;
  Point<P::Space::template rank<batch>, Index> matrix;
  Index first_own;

  KG_DEVICE FormulaFeeder(const P& product, const Tile<Index>& tile)
      : product(product),
        matrix(product.template locate<batch>(tile.matrix)),
        first_own(S::first_of(tile)) {}

  template <typename Operand>
  KG_DEVICE void feed(Operand& tile, Index first) const {
    #pragma unroll 1
    for (int panel = 0; panel < (is_across ? S::edge : 1); panel += step_depth<T>) {
      #pragma unroll 1
      for (int turn = 0; turn < turns; turn += bunch) {
        feed_bunch(tile, first, turn * rows_at_once + warpgroup::thread() / team,
                   panel + threadIdx.x % team * vec);
      }
    }
  }

  template <typename Operand>
  KG_DEVICE void feed_bunch(Operand& tile, Index first, int first_row, int column) const {
    product::Read<P, Own, Dot, is_across ? Own : k, vec> reads[bunch];
    #pragma unroll
    for (int turn = 0; turn < bunch; ++turn) {
      const int row = first_row + turn * rows_at_once;
      const Index own = first_own + (is_across ? column : row);
      const Index depth = first + (is_across ? row : column);
      reads[turn].start(product, matrix,
                        product.template locate_within<Own, is_across ? vec : 1>(own),
                        product.template locate_within<k, is_across ? 1 : vec>(depth));
    }
    #pragma unroll
    for (int turn = 0; turn < bunch; ++turn) {
      const int row = first_row + turn * rows_at_once;
      const bool exists = first + (is_across ? row : column) < product.template count<k>();
      T* target = is_across ? tile.at(row, S::place + column) : tile.at(S::place + row, column);
      auto pack = product::packed<T>(reads[turn].lanes(product), exists);
      if constexpr (is_same<T, f32>) {
        #pragma unroll
        for (u32& word : pack.words) word = mma::round_to_tf32(word);
      }
      *reinterpret_cast<Pack<T, vec>*>(target) = pack;
    }
  }
};

template <typename Plan, typename P, int Own, int Dot, Feed How = Side<Plan, P, Own, Dot>::how>
using Feeder = conditional_t<
    is_boxed(How), BoxFeeder<Plan, P, Own, Dot>,
    conditional_t<is_copied(How), CopyFeeder<Plan, P, Own, Dot>, FormulaFeeder<Plan, P, Own, Dot>>>;

}  // namespace kg::hopper
