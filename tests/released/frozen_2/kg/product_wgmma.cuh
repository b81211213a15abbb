// kgen:87bf92b70c2435c5 (a checksum: kgen build will not overwrite edits without --force)
// A matrix product on sm_90a. In each block one warpgroup produces, filling a ring of stages with
// the operands' tiles, and two consume them on the tensor cores and take the sums through the
// result port. The producer runs ahead, into the next tile, while they finish.
#pragma once

#include "cluster.cuh"
#include "product_wgmma_producer.cuh"
#include "product_wgmma_results.cuh"

namespace kg::hopper {

template <typename Plan, typename P>
struct Consumer {
  using Index = typename P::Index;
  using A = element_of<P, m>;
  using Stage = typename Ring<Plan, P>::Stage;
  using Place = Turn<Plan::stages>;
  static constexpr int count = Ring<Plan, P>::width / 2, depth = Ring<Plan, P>::depth;
  using Sums = typename P::Sum[Plan::slabs][count];
  // The tensor cores keep too few bits of a sum of fp8 products, so each step's is added apart.
  static constexpr bool adds_steps = P::is_scaled || (is_float<A> && sizeof(A) == 1);

  const Ring<Plan, P>& ring;
  Controls<Plan, P>& controls;
  const int own;  // 0 or 1
  Place place;

  KG_DEVICE int first_row(int slab) const {
    return ((Plan::takes_turns ? 0 : own * Plan::slabs) + slab) * 64;
  }

  // Consumers that take turns pass the tensor cores on at a barrier of each one's own. Without it,
  // one could mistake an earlier lap of the ring for the one that it waits for.
  KG_DEVICE void run(const TileOrder<Plan, P>& order, Finisher<Plan, P> finisher) {
    constexpr int both = Plan::consumers * warpgroup::threads;
    int owner = 0;
    for (auto number = order.first(); number < order.count(); number += order.stride()) {
      const Part<Index> part = order.part(number);
      const bool is_own = !Plan::takes_turns || owner == own;
      owner ^= 1;
      if (!is_own) {
        place.skip(pieces(part.end - part.first, depth));
        continue;
      }
      if (Plan::takes_turns && number != order.first()) barrier_sync(1 + own, both);
      Sums sums;
      Tile<Index> tile;
      const auto after_last_start = [&] {
        const bool has_next = number + order.stride() < order.count();
        if (Plan::takes_turns && has_next) barrier_arrive(2 - own, both);
        tile = order[number];  // its divisions cost nothing here
        wgmma::hold(tile.row), wgmma::hold(tile.column);
      };
      if constexpr (adds_steps) {
        sum_by_steps(part, sums);
        after_last_start();
      } else {
        sum_at_once(part, sums, after_last_start);
      }
      #pragma unroll
      for (int slab = 0; slab < Plan::slabs; ++slab) {
        finisher.finish(tile, first_row(slab), sums[slab]);
      }
    }
    if constexpr (Plan::exit == Exit::boxes) tma::wait_for_stores<0>();
  }

  KG_DEVICE const Stage& filled() {
    controls.pipeline.wait(place);
    if constexpr (Plan::copies) publish_shared();
    return ring.stages[place.stage];
  }

  KG_DEVICE void release(Place which) { controls.pipeline.template release<Plan::cluster>(which); }

  template <typename Sum>
  KG_DEVICE void multiply(Sum (&sums)[count], const Stage& stage, int slab, bool adds) const {
    // No instruction may name more registers than a thread starts with: 128, among 512 threads.
    constexpr int halves = Plan::producers == 2 && count == 128 ? 2 : 1;
    auto* const own_sums = reinterpret_cast<Sum(*)[count / halves]>(sums);
    #pragma unroll
    for (int at = 0; at < 4 * halves; ++at) {
      const int quarter = at / halves, half = at % halves;
      const auto a = matrix_of<Plan::left>(stage.left, first_row(slab), quarter);
      const auto b = matrix_of<Plan::right>(stage.right, half * count, quarter);
      wgmma::multiply(own_sums[half], a, b, adds || quarter > 0);
    }
  }

  // One step stays in flight, so a stage is released only when the next has started.
  template <typename Meanwhile>
  KG_DEVICE void sum_at_once(const Part<Index>& part, Sums& sums, Meanwhile after_last_start) {
    Place last;
    #pragma unroll 1
    for (Index at = part.first; at < part.end; at += depth) {
      const Stage& stage = filled();
      wgmma::begin(sums);
      #pragma unroll
      for (int slab = 0; slab < Plan::slabs; ++slab) {
        multiply(sums[slab], stage, slab, at > part.first);
      }
      wgmma::commit();
      wgmma::wait<1>();
      if (at > part.first) release(last);
      last = place;
      place.advance();
    }
    after_last_start();
    wgmma::wait<0>(sums);
    release(last);
  }

  // While one consumer adds a step's terms to its sums, the other has the tensor cores.
  KG_DEVICE void sum_by_steps(const Part<Index>& part, Sums& sums) {
    #pragma unroll
    for (int sum = 0; sum < Plan::slabs * count; ++sum) sums[sum / count][sum % count] = 0;
    #pragma unroll 1
    for (Index at = part.first; at < part.end; at += depth, place.advance()) {
      const Stage& stage = filled();
      #pragma unroll
      for (int slab = 0; slab < Plan::slabs; ++slab) {
        f32 scales[2] = {1, 1};
        if constexpr (P::is_scaled) {
          scales[0] = controls.scales[place.stage][first_row(slab) + wgmma::row_of(0)];
          scales[1] = controls.scales[place.stage][first_row(slab) + wgmma::row_of(2)];
        }
        wgmma::sum_t<A> terms[count];
        wgmma::begin(terms);
        multiply(terms, stage, slab, false);
        wgmma::commit();
        wgmma::wait<0>(terms);
        if (slab == Plan::slabs - 1) release(place);
        #pragma unroll
        for (int sum = 0; sum < count; ++sum) sums[slab][sum] += terms[sum] * scales[sum / 2 % 2];
      }
    }
  }
};

// Tiles are taken in bands of `band` clusters' rows.
template <typename Plan, typename P>
KG_DEVICE void multiply(const P& product, const Maps& maps, typename P::Index band) {
  if constexpr (has_warpgroups) {
    struct Shared {
      Ring<Plan, P> ring;
      Outbox<Plan, decltype(P::result)> outboxes[4 * Plan::consumers];
      Controls<Plan, P> controls;
    };
    auto& [ring, outboxes, controls] = *dynamic_shared<Shared>();
    if (threadIdx.x == 0) {
      if constexpr (is_boxed(Plan::left)) tma::prefetch(maps.left);
      if constexpr (is_boxed(Plan::right)) tma::prefetch(maps.right);
      const int releases = 4 * Plan::consumers_of_tile * Plan::cluster;
      controls.pipeline.init(Producer<Plan, P>::arrivals, releases);
    }
    share_barriers<Plan::cluster>();
    const TileOrder<Plan, P> order(product, band);
    if (const int role = warpgroup::index(); role >= Plan::consumers) {
      warpgroup::shrink_registers<Plan::producer_registers>();
      Producer<Plan, P>{product, maps, ring, controls, u32(role - Plan::consumers)}.run(order);
    } else {
      warpgroup::grow_registers<Plan::consumer_registers>();
      auto& outbox = outboxes[4 * role + warpgroup::index_of_warp()];
      Consumer<Plan, P>{ring, controls, role}.run(order, {product, maps.result, outbox});
    }
  } else {
    __trap();
  }
}

}  // namespace kg::hopper
