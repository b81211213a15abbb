// kgen:5602112402ae3f37 (a checksum: kgen build will not overwrite edits without --force)
// The producers of the wgmma product, which fill the ring's stages.
#pragma once

#include "product_wgmma_feeds.cuh"

namespace kg::hopper {

// If the copy engine loads both operands, one thread does for that. Otherwise a whole warpgroup
// fills each stage; where there are two, they have every other stage, so that one works while the
// other waits for its loads. The last two warps of a warpgroup fetch the scales, if there are any.
template <typename Plan, typename P>
struct Producer {
  using Index = typename P::Index;
  using Stage = typename Ring<Plan, P>::Stage;
  static constexpr int depth = Ring<Plan, P>::depth, scalers = P::is_scaled ? 64 : 0;
  static constexpr bool has_boxes = is_boxed(Plan::left) || is_boxed(Plan::right);
  static constexpr int arrivals =
      has_boxes + (Plan::copies + Plan::computes) * warpgroup::threads + scalers;

  const P& product;
  const Maps& maps;
  Ring<Plan, P>& ring;
  Controls<Plan, P>& controls;
  const u32 own;
  Turn<Plan::stages> place;

  KG_DEVICE void run(const TileOrder<Plan, P>& order) {
    const int warp = warpgroup::index_of_warp();
    if constexpr (Plan::copies || Plan::computes) {
      each_tile(order, [&](const Tile<Index>& tile) { fill(tile, warp); });
    } else if (P::is_scaled && warp >= 2) {
      each_tile(order, [&](const Tile<Index>& tile) {
        each_step(tile, [&](Index at) { fetch_scales(tile, at); });
      });
    } else if (warp == 0 && warpgroup::elect()) {
      each_tile(order, [&](const Tile<Index>& tile) { fill(tile, 0); });
    }
  }

  KG_DEVICE bool owns_place() const { return Plan::producers == 1 || place.stage % 2 == own; }

  template <typename Work>
  KG_DEVICE void each_tile(const TileOrder<Plan, P>& order, Work work) {
    for (auto number = order.first(); number < order.count(); number += order.stride()) {
      work(order[number]);
    }
    // The block must outlive its neighbours' last releases.
    for (int stage = 0; Plan::cluster > 1 && stage < Plan::stages; ++stage, place.advance()) {
      if (owns_place()) controls.pipeline.acquire(place);
    }
  }

  template <typename Work>
  KG_DEVICE void each_step(const Tile<Index>& tile, Work work) {
    #pragma unroll 1
    for (Index at = tile.part.first; at < tile.part.end; at += depth, place.advance()) {
      if (owns_place()) work(at);
    }
  }

  KG_DEVICE void fill(const Tile<Index>& tile, int warp) {
    constexpr bool is_alone = !Plan::copies && !Plan::computes, has_two = P::dots == 2;
    const Feeder<Plan, P, m, 0> left(product, tile);
    const Feeder<Plan, P, n, 0> right(product, tile);
    const Feeder<Plan, P, n, P::dots - 1> right_2(product, tile);
    const u32 box_bytes = Side<Plan, P, m, 0>::box_bytes(product) +
                          Side<Plan, P, n, 0>::box_bytes(product) * P::dots;
    AsyncCopies copies;
    each_step(tile, [&](Index at) {
      Stage& stage = ring.stages[place.stage];
      Barrier& full = controls.pipeline.acquire(place);
      if (has_boxes && (is_alone || (warp == 0 && warpgroup::elect()))) {
        full.arrive_expecting(box_bytes);
        if constexpr (is_boxed(Plan::left)) left.feed(maps.left, stage.left, full, at);
        if constexpr (is_boxed(Plan::right)) {
          right.feed(maps.right, stage.right, full, at);
          if constexpr (has_two) right_2.feed(maps.right_2, stage.right, full, at);
        }
      }
      if constexpr (is_copied(Plan::left)) left.feed(copies, stage.left, at);
      if constexpr (is_copied(Plan::right)) {
        right.feed(copies, stage.right, at);
        if constexpr (has_two) right_2.feed(copies, stage.right, at);
      }
      if constexpr (Plan::copies) full.arrive_after(copies);
      if constexpr (is_computed(Plan::left)) left.feed(stage.left, at);
      if constexpr (is_computed(Plan::right)) {
        right.feed(stage.right, at);
        if constexpr (has_two) right_2.feed(stage.right, at);
      }
      if constexpr (Plan::computes) publish_shared(), full.arrive();
      if (!is_alone && warp >= 2) fetch_scales(tile, at);
    });
  }

  // The right scale is the same for all of a tile's columns.
  KG_DEVICE void fetch_scales(const Tile<Index>& tile, Index at) {
    if constexpr (P::is_scaled) {
      const auto matrix = product.template locate<batch>(tile.matrix);
      const auto step = product.template locate<k>(at);
      const int first = threadIdx.x % scalers;
      const f32 of_columns = product.template scale<n>(matrix, tile.column, step);
      f32 of_rows[Plan::tile_m / scalers];
      #pragma unroll
      for (int turn = 0; turn < Plan::tile_m / scalers; ++turn) {
        of_rows[turn] = product.template scale<m>(matrix, tile.row + first + turn * scalers, step);
      }
      Barrier& full = controls.pipeline.acquire(place);
      #pragma unroll
      for (int turn = 0; turn < Plan::tile_m / scalers; ++turn) {
        controls.scales[place.stage][first + turn * scalers] = of_rows[turn] * of_columns;
      }
      full.arrive();
    }
  }
};

}  // namespace kg::hopper
