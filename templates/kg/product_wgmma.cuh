// A matrix product on sm_90a. In each block one warpgroup produces, filling a ring of stages with
// the operands' tiles, and two consume them on the tensor cores and take the sums through the result
// port. The producer runs ahead, into the next tile, while they finish.
#pragma once

#include "cluster.cuh"
#include "product_wgmma_feeds.cuh"
#include "product_wgmma_results.cuh"

namespace kg::hopper {

inline constexpr int threads = 3 * warpgroup::threads;

struct Maps {
  const TensorMap &left, &right, &right_2, &result;
};

// The two right operands of a gate lie side by side in one tile, and are multiplied as one.
template <typename Plan, typename P>
struct Block {
  using Index = typename P::Index;
  using A = typename P::LeftElement;
  using B = typename P::RightElement;
  using Total = typename P::Sum;
  using Place = Turn<Plan::stages>;

  static constexpr int width = P::dots * Plan::tile_n;
  static constexpr int depth = step_depth<A>, quarters = depth / wgmma::depth<A>;
  // The tensor cores keep too few bits of a sum of fp8 products, so each step's is added apart.
  static constexpr bool adds_steps = P::is_scaled || (is_float<A> && sizeof(A) == 1);

  using Sums = Total[Plan::slabs][width / 2];

  struct Stage {
    OperandTile<A, Plan::tile_m, Plan::left> left;
    OperandTile<B, width, Plan::right> right;
  };

  struct Shared {
    Stage stages[Plan::stages];
    Outbox<Plan, decltype(P::result)> outboxes[4 * Plan::consumers];
    Pipeline<Plan::stages> pipeline;
  };

  const P& product;
  const Maps& maps;
  const TileOrder<Plan, P> order;

  static KG_DEVICE Shared& shared() { return *dynamic_shared<Shared>(); }

  KG_DEVICE void run() const {
    if (threadIdx.x == 0) {
      if constexpr (!Plan::is_gathered) tma::prefetch(maps.left);
      tma::prefetch(maps.right);
      shared().pipeline.init(1 + Plan::is_gathered * warpgroup::threads,
                             4 * Plan::consumers_of_tile * Plan::cluster);
    }
    share_barriers<Plan::cluster>();
    if (const int role = warpgroup::index(); role == Plan::consumers) {
      warpgroup::shrink_registers<Plan::producer_registers>();
      if (Plan::is_gathered || (warpgroup::index_of_warp() == 0 && warpgroup::elect())) produce();
    } else {
      warpgroup::grow_registers<Plan::consumer_registers>();
      consume(role);
    }
  }

  KG_DEVICE void produce() const {
    Place place;
    for (auto number = order.first(); number < order.count(); number += order.stride()) {
      produce_tile(order[number], place);
    }
    // The block must outlive its neighbours' last releases.
    for (int stage = 0; Plan::cluster > 1 && stage < Plan::stages; ++stage, place.advance()) {
      shared().pipeline.acquire(place);
    }
  }

  KG_DEVICE void produce_tile(const Tile<Index>& tile, Place& place) const {
    const int right_matrix = matrix_coordinate<n, k>(product, product.right, tile.matrix);
    int second_matrix = 0;
    if constexpr (P::dots == 2) {
      second_matrix = matrix_coordinate<n, k>(product, product.right_2, tile.matrix);
    }
    const auto load_right = [&](Stage& stage, Barrier& full, int at) {
      #pragma unroll
      for (int dot = 0; dot < P::dots; ++dot) {
        load_boxes<Plan::right, Plan::tile_n, Plan::cluster_m>(
            dot ? maps.right_2 : maps.right, stage.right, dot * Plan::tile_n, full,
            dot ? second_matrix : right_matrix, tile.column, at);
      }
    };
    if constexpr (Plan::is_gathered) {
      Gatherer<Plan, P> gatherer(product, tile);
      const bool is_first_warp = warpgroup::index_of_warp() == 0;
      AsyncCopies copies;
      #pragma unroll 1
      for (Index at = tile.part.first; at < tile.part.end; at += depth, place.advance()) {
        gatherer.aim(at);
        Stage& stage = shared().stages[place.stage];
        Barrier& full = shared().pipeline.acquire(place);
        if (is_first_warp && warpgroup::elect()) {
          full.arrive_expecting(sizeof stage.right);
          load_right(stage, full, at);
        }
        gatherer.copy(copies, stage.left);
        full.arrive_after(copies);
      }
    } else {
      const int left_matrix = matrix_coordinate<m, k>(product, product.left, tile.matrix);
      #pragma unroll 1
      for (Index at = tile.part.first; at < tile.part.end; at += depth, place.advance()) {
        Stage& stage = shared().stages[place.stage];
        Barrier& full = shared().pipeline.acquire(place);
        full.arrive_expecting(sizeof stage);
        load_boxes<Plan::left, Plan::tile_m, Plan::cluster_n>(maps.left, stage.left, 0, full,
                                                              left_matrix, tile.row, at);
        load_right(stage, full, at);
      }
    }
  }

  // Consumers that take turns pass the tensor cores on at a barrier of each one's own. Without it,
  // one could mistake an earlier lap of the ring for the one that it waits for.
  KG_DEVICE void consume(int consumer) const {
    constexpr int pair = 2 * warpgroup::threads;
    const int first_row = Plan::takes_turns ? 0 : consumer * Plan::slabs * 64;
    auto& outbox = shared().outboxes[4 * consumer + warpgroup::index_of_warp()];
    Finisher<Plan, P> finisher{product, maps.result, outbox};
    Place place;
    int owner = 0;
    for (auto number = order.first(); number < order.count(); number += order.stride(), owner ^= 1) {
      const Tile<Index> tile = order[number];
      if (Plan::takes_turns && owner != consumer) {
        place.skip(pieces(tile.part.end - tile.part.first, depth));
        continue;
      }
      if (Plan::takes_turns && number != order.first()) barrier_sync(1 + consumer, pair);
      const auto hand_over = [&] {
        const bool has_next = number + order.stride() < order.count();
        if (Plan::takes_turns && has_next) barrier_arrive(2 - consumer, pair);
      };
      Sums sums;
      if constexpr (adds_steps) {
        sum_by_steps(tile, first_row, place, sums);
        hand_over();
      } else {
        sum_at_once(tile, first_row, place, sums, hand_over);
      }
      #pragma unroll
      for (int slab = 0; slab < Plan::slabs; ++slab) {
        finisher.finish(tile, tile.row + first_row + slab * 64, sums[slab]);
      }
    }
    if constexpr (Plan::exit == Exit::boxes) tma::wait_for_stores<0>();
  }

  static KG_DEVICE const Stage& filled(Place place) {
    shared().pipeline.wait(place);
#ifndef KG_X_NO_FENCE
    if constexpr (Plan::is_gathered) publish_shared();
#endif
    return shared().stages[place.stage];
  }

  static KG_DEVICE void release(Place place) {
    shared().pipeline.template release<Plan::cluster>(place);
  }

  template <typename Sum>
  static KG_DEVICE void multiply(Sum (&sums)[width / 2], const Stage& stage, int row, bool adds) {
    #pragma unroll
    for (int quarter = 0; quarter < quarters; ++quarter) {
      wgmma::multiply(sums, matrix_of<Plan::left>(stage.left, row, quarter),
                      matrix_of<Plan::right>(stage.right, 0, quarter), adds || quarter > 0);
    }
  }

  // One step stays in flight, so a stage is released only when the next has started.
  template <typename HandOver>
  KG_DEVICE void sum_at_once(const Tile<Index>& tile, int first_row, Place& place, Sums& sums,
                             HandOver hand_over) const {
    Place last;
    #pragma unroll 1
    for (Index at = tile.part.first; at < tile.part.end; at += depth) {
      const Stage& stage = filled(place);
      wgmma::begin(sums);
      #pragma unroll
      for (int slab = 0; slab < Plan::slabs; ++slab) {
        multiply(sums[slab], stage, first_row + slab * 64, at > tile.part.first);
      }
      wgmma::commit();
      wgmma::wait<1>();
      if (at > tile.part.first) release(last);
      last = place;
      place.advance();
    }
    hand_over();
    wgmma::wait<0>(sums);
    release(last);
  }

  // What multiplies one step's sums. The right operand's is the same for all of a tile's columns.
  struct Scales {
    f32 of_rows[Plan::slabs][2], of_columns;
  };

  KG_DEVICE Scales scales_of(const Tile<Index>& tile, int first_row, Index at) const {
    const auto matrix = product.template locate<batch>(tile.matrix);
    const auto point = product.template locate_within<k>(at);
    Scales scales;
    scales.of_columns = product.template scale<n>(matrix, tile.column, point);
    #pragma unroll
    for (int own = 0; own < 2 * Plan::slabs; ++own) {
      const Index row = tile.row + first_row + own / 2 * 64 + wgmma::row_of(2 * (own % 2));
      scales.of_rows[own / 2][own % 2] = product.template scale<m>(matrix, row, point);
    }
    return scales;
  }

  // While one consumer adds a step's sums to its own, the other has the tensor cores.
  KG_DEVICE void sum_by_steps(const Tile<Index>& tile, int first_row, Place& place,
                              Sums& sums) const {
    #pragma unroll
    for (int sum = 0; sum < Plan::slabs * width / 2; ++sum) sums[sum / (width / 2)][sum % (width / 2)] = 0;
    Scales next = scales_of(tile, first_row, tile.part.first);
    #pragma unroll 1
    for (Index at = tile.part.first; at < tile.part.end; at += depth, place.advance()) {
      const Scales scales = next;
      const Stage& stage = filled(place);
      #pragma unroll
      for (int slab = 0; slab < Plan::slabs; ++slab) {
        wgmma::sum_t<A> terms[width / 2];
        wgmma::begin(terms);
        multiply(terms, stage, first_row + slab * 64, false);
        wgmma::commit();
        if (slab == 0) next = scales_of(tile, first_row, at + depth);
        wgmma::wait<0>(terms);
        if (slab == Plan::slabs - 1) release(place);
        #pragma unroll
        for (int sum = 0; sum < width / 2; ++sum) {
          const f32 scale = scales.of_rows[slab][sum / 2 % 2] * scales.of_columns;
          sums[slab][sum] += f32(terms[sum]) * scale;
        }
      }
    }
  }
};

// Tiles are taken in bands of `band` clusters' rows.
template <typename Plan, typename P>
KG_DEVICE void multiply(const P& product, const Maps& maps, typename P::Index band) {
  if constexpr (has_warpgroups) {
    Block<Plan, P>{product, maps, {product, band}}.run();
  } else {
    __trap();
  }
}

}  // namespace kg::hopper
