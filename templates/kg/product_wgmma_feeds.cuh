// The producer's side of the wgmma product: one step of each operand, into a stage.
#pragma once

#include "async_copy.cuh"
#include "product_wgmma_ring.cuh"
#include "tma.cuh"

namespace kg::hopper {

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

// One thread starts the copy engine's loads. The whole warpgroup takes part if it gathers the left
// operand, and its last two warps fetch the scales if there are any.
template <typename Plan, typename P>
struct Producer {
  using Index = typename P::Index;
  using Place = Turn<Plan::stages>;
  static constexpr int depth = Ring<Plan, P>::depth, scalers = P::is_scaled ? 64 : 0;
  static constexpr int arrivals = 1 + Plan::is_gathered * warpgroup::threads + scalers;

  const P& product;
  const Maps& maps;
  Ring<Plan, P>& ring;
  Controls<Plan, P>& controls;
  Place place;

  KG_DEVICE void run(const TileOrder<Plan, P>& order) {
    const int warp = warpgroup::index_of_warp();
    if constexpr (Plan::is_gathered) {
      each_tile(order, [&](const Tile<Index>& tile) { gather(tile, warp); });
    } else if (P::is_scaled && warp >= 2) {
      each_tile(order, [&](const Tile<Index>& tile) { fetch_scales(tile); });
    } else if (warp == 0 && warpgroup::elect()) {
      each_tile(order, [&](const Tile<Index>& tile) { load(tile); });
    }
  }

  template <typename Work>
  KG_DEVICE void each_tile(const TileOrder<Plan, P>& order, Work work) {
    for (auto number = order.first(); number < order.count(); number += order.stride()) {
      work(order[number]);
    }
    // The block must outlive its neighbours' last releases.
    for (int stage = 0; Plan::cluster > 1 && stage < Plan::stages; ++stage, place.advance()) {
      controls.pipeline.acquire(place);
    }
  }

  KG_DEVICE auto right_loader(const Tile<Index>& tile) const {
    const int first = matrix_coordinate<n, k>(product, product.right, tile.matrix);
    const auto& last_port = product.template operand<n, P::dots - 1>();
    const int last = matrix_coordinate<n, k>(product, last_port, tile.matrix);
    return [&, first, last](Barrier& full, int at) {
      #pragma unroll
      for (int dot = 0; dot < P::dots; ++dot) {
        load_boxes<Plan::right, Plan::tile_n, Plan::cluster_m>(
            dot ? maps.right_2 : maps.right, ring.stages[place.stage].right, dot * Plan::tile_n,
            full, dot ? last : first, tile.column, at);
      }
    };
  }

  KG_DEVICE void load(const Tile<Index>& tile) {
    const int matrix = matrix_coordinate<m, k>(product, product.left, tile.matrix);
    const auto load_right = right_loader(tile);
    #pragma unroll 1
    for (Index at = tile.part.first; at < tile.part.end; at += depth, place.advance()) {
      auto& stage = ring.stages[place.stage];
      Barrier& full = controls.pipeline.acquire(place);
      full.arrive_expecting(sizeof stage);
      load_boxes<Plan::left, Plan::tile_m, Plan::cluster_n>(maps.left, stage.left, 0, full, matrix,
                                                            tile.row, at);
      load_right(full, at);
    }
  }

  KG_DEVICE void gather(const Tile<Index>& tile, int warp) {
    const auto load_right = right_loader(tile);
    Gatherer<Plan, P> gatherer(product, tile);
    AsyncCopies copies;
    #pragma unroll 1
    for (Index at = tile.part.first; at < tile.part.end; at += depth, place.advance()) {
      gatherer.aim(at);
      auto& stage = ring.stages[place.stage];
      Barrier& full = controls.pipeline.acquire(place);
      if (warp == 0 && warpgroup::elect()) {
        full.arrive_expecting(sizeof stage.right);
        load_right(full, at);
      }
      gatherer.copy(copies, stage.left);
      full.arrive_after(copies);
      if (warp >= 2) fetch_scales_of_step(tile, at);
    }
  }

  KG_DEVICE void fetch_scales(const Tile<Index>& tile) {
    #pragma unroll 1
    for (Index at = tile.part.first; at < tile.part.end; at += depth, place.advance()) {
      fetch_scales_of_step(tile, at);
    }
  }

  // The right scale is the same for all of a tile's columns.
  KG_DEVICE void fetch_scales_of_step(const Tile<Index>& tile, Index at) {
    if constexpr (P::is_scaled) {
      const auto matrix = product.template locate<batch>(tile.matrix);
      const auto step = product.template locate<k>(at);
      const int first = threadIdx.x % scalers;
      const f32 of_columns = product.template scale<n>(matrix, tile.column, step);
      f32 of_rows[Plan::tile_m / scalers];
      #pragma unroll
      for (int own = 0; own < Plan::tile_m / scalers; ++own) {
        of_rows[own] = product.template scale<m>(matrix, tile.row + first + own * scalers, step);
      }
      Barrier& full = controls.pipeline.acquire(place);
      #pragma unroll
      for (int own = 0; own < Plan::tile_m / scalers; ++own) {
        controls.scales[place.stage][first + own * scalers] = of_rows[own] * of_columns;
      }
      full.arrive();
    }
  }
};

}  // namespace kg::hopper
