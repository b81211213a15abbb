// kgen:64caaf757f21461e (a checksum: kgen build will not overwrite edits without --force)
// Running sums, products, maxima and minima along a row. A pass fetches a scan as it does a tensor:
//
//   auto running = kg::cumsum_of(row, [&](Element at) { return x[at]; });
//   row.each(kg::over(x, running, y), [&](Element at) { y[at] = running[at]; });
#pragma once

#include "row_chain.cuh"

namespace kg {

// Accumulator is one of reductions.cuh's. Carry goes from one round of a streamed row to the next.
template <typename Row, typename Accumulator, typename Carry, typename Term>
struct Scan {
  using Plan = typename Row::Plan;
  using At = typename Row::At;
  using State = row::Fold<Accumulator>;
  using T = decltype(Accumulator().result());
  static constexpr bool turns = false, is_staged = false;

  Row& whole;
  Term term;
  bool is_held = false;
  Carry carry = {};
  T values[Plan::items + Row::is_peeled][Plan::vec] = {};

  KG_DEVICE T operator[](const At& at) const { return values[at.item][at.lane]; }

  // Every thread of the block must call it. A warp's slices are one run of the row, so it scans
  // them by shuffles, and the team then exchanges one total for each warp.
  KG_DEVICE void fetch(const typename Row::Slices& share) {
    if (is_held) return;
    State in_warp, before_slice[Plan::items];
    if (share.opens) carry = {};
    if (Row::is_peeled && share.opens) in_warp = scan_end(true, State());
    #pragma unroll
    for (int item = 0; item < Plan::items; ++item) {
      State own;
      if (share.has(item)) {
        share.each_in(item, [&](const At& at) {
          const State next = {{term(at)}};
          own = at.lane == 0 ? next : joined(own, next);
          values[item][at.lane] = own.result();
        });
      }
      const auto lanes = whole.team.scan_lanes(own);
      before_slice[item] = joined(in_warp, lanes.before);
      in_warp.merge(lanes.total);
    }

    State before_warp, total = in_warp;
    if constexpr (Plan::warps > 1) {
      const auto* places = whole.team.publish(in_warp);
      before_warp = whole.team.template merge_warps<State>(places, whole.team.warp());
      if (Row::is_long || Row::is_peeled) {
        total = whole.team.template merge_warps<State>(places, whole.team.warps());
      }
    }
    if constexpr (Row::is_chained) carry.add(look_back(whole, total).result());
    const State before_round = {{carry.result()}};
    carry.add(total.result());

    #pragma unroll
    for (int item = 0; item < Plan::items; ++item) {
      const State before = joined(before_round, joined(before_warp, before_slice[item]));
      #pragma unroll
      for (T& value : values[item]) value = joined(before, {{value}}).result();
    }
    if (Row::is_peeled && share.closes) scan_end(false, {{carry.result()}});
  }

  // The single elements at a row's ends go with its first and its last slices.
  KG_DEVICE void fetch(const typename Row::Ends&) const {}
  KG_DEVICE void hold() { is_held = true; }
  template <typename Share>
  KG_DEVICE void flush(const Share&, int) const {}
  template <typename Share>
  KG_DEVICE void close(const Share&) const {}

  KG_DEVICE static State joined(State first, const State& second) {
    first.merge(second);
    return first;
  }

  // They are all in the team's first warp. Returns their total.
  KG_DEVICE State scan_end(bool is_head, const State& before) {
    State own;
    if (whole.team.warp() > 0) return own;
    const auto ends = whole.ends();
    const bool has_one = ends.has(0) && (ends.first < whole.head) == is_head;
    if (has_one) ends.each_in(0, [&](const At& at) { own = {{term(at)}}; });
    const auto lanes = whole.team.scan_lanes(own);
    T& value = values[Plan::items + Row::is_peeled - 1][0];
    if (has_one) value = joined(before, joined(lanes.before, own)).result();
    return lanes.total;
  }
};

template <typename Row, typename Accumulator, typename Carry, typename Term>
inline constexpr bool is_scan<Scan<Row, Accumulator, Carry, Term>> = true;

#define KG_SCAN(name, Accumulator, ...)                          \
  template <typename Row, typename Term>                         \
  KG_DEVICE auto name(Row& whole, Term term) {                   \
    using T = decltype(term(typename Row::At()));                \
    return Scan<Row, Accumulator, __VA_ARGS__, Term>{whole, term}; \
  }

KG_SCAN(cumsum_of, Sum<T>, Sum<T, Row::Plan::keep == Keep::streamed>)
KG_SCAN(cumprod_of, Prod<T>, Prod<T>)
KG_SCAN(cummax_of, Max<T>, Max<T>)
KG_SCAN(cummin_of, Min<T>, Min<T>)
#undef KG_SCAN

}  // namespace kg
