// Runs of a product's operand that are on their way from memory. Nothing waits until `lanes`.
#pragma once

#include "product.cuh"

namespace kg::product {

// If Whole, the host has found that each run is an aligned piece of one tensor.
template <typename P, int Own, int Dot, int Along, int Vec, bool Whole = false,
          bool InPairs = P::is_paired && Along == k && (Vec > 1) && !Whole>
struct Read {
  using Port = typename P::template Operand<Own, Dot>;
  using Site = typename Port::Site;
  using T = typename Port::template Handed<0>;

  // A gather is only read by `finish`, which for a move does nothing else.
  static constexpr KG_DEVICE auto begin(const Site& site) {
    if constexpr (Whole && Port::is_move) {
      return load<Vec>(site.address());
    } else if constexpr (Port::is_move) {
      return site.template run<Along, Vec>();
    } else {
      return site.template load<Along, Vec>();
    }
  }

  Site site;
  decltype(begin(site)) loaded;

  template <typename... Points>
  KG_DEVICE void start(const P& product, const Points&... points) {
    site = product.template site<Own, Dot>(points...);
    loaded = begin(site);
  }

  KG_DEVICE Lanes<T, Vec> lanes() const {
    if constexpr (Port::is_move) {
      return Lanes<T, Vec>(loaded);
    } else {
      return site.finish(loaded);
    }
  }
};

// The firsts and the seconds of the pairs are a run each. What they both load is loaded once.
template <typename P, int Own, int Dot, int Vec>
struct Read<P, Own, Dot, k, Vec, false, true> {
  using Half = Read<P, Own, Dot, k, Vec / 2, false, false>;

  Half halves[2];

  template <typename Batch, typename Across, typename Depth>
  KG_DEVICE void start(const P& product, const Batch& matrix, const Across& own, const Depth& depth) {
    halves[0].start(product, matrix, own, Depth{depth.whole, {{0}}});
    halves[1].start(product, matrix, own, Depth{depth.whole, {{1}}});
  }

  KG_DEVICE auto lanes() const {
    const auto firsts = halves[0].lanes(), seconds = halves[1].lanes();
    Lanes<typename Half::T, Vec> both;
    #pragma unroll
    for (int lane = 0; lane < Vec; ++lane) both[lane] = lane % 2 ? seconds[lane / 2] : firsts[lane / 2];
    return both;
  }
};

// Several, at one depth.
template <typename P, int Own, int Dot, int Along, int Vec, int Count, bool Whole = false>
struct Reads {
  Read<P, Own, Dot, Along, Vec, Whole> reads[Count];

  template <typename Batch, typename Across, typename Depth>
  KG_DEVICE void load(const P& product, const Batch& matrix, const Across* points, const Depth& depth) {
    #pragma unroll
    for (int each = 0; each < Count; ++each) reads[each].start(product, matrix, points[each], depth);
  }

  KG_DEVICE auto operator[](int each) const { return reads[each].lanes(); }
};

}  // namespace kg::product
