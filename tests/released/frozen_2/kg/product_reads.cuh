// kgen:3a59eb984e765771 (a checksum: kgen build will not overwrite edits without --force)
// Runs of a product's operand that are on their way from memory. Nothing waits until `lanes`.
#pragma once

#include "product.cuh"

namespace kg::product {

// A run of a move whose lanes each have positions of their own, as a window's do. All the
// arithmetic is in Index, and ahead of the loads' guards, where the lanes can share it.
template <typename Space, int Along, int Vec, typename Site>
KG_DEVICE auto read_by_lane(const Site& site) {
  using Index = typename Space::Index;
  const auto& operand = site.port->main();
  const Index first = Index(operand.address(site.where) - operand.tensor);
  decltype(site.template run<Along, Vec>()) lanes = {};
  #pragma unroll
  for (int lane = 0; lane < Vec; ++lane) {
    Site own = site;
    own.where.point.along[Space::template last_dimension<Along>] += lane;
    const auto found = own.probe();
    Index offset = first + lane * site.port->template step<Along>();
    #pragma unroll
    for (int axis = 0; axis < int(sizeof found.positions / sizeof(Index)); ++axis) {
      offset = add(offset, mul(found.positions.along[axis], operand.indexed.along[axis]));
    }
#ifdef __CUDA_ARCH__
    if constexpr (sizeof(Index) == 4) asm volatile("" : "+r"(offset));
#endif
    if (found.is_inside) lanes[lane] = read(operand.tensor + offset);
  }
  return lanes;
}

template <typename Operand>
__device__ Operand type_of(const Operand&);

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
      using Reach = typename decltype(type_of(site.port->main()))::Reach;
      if constexpr (Reach::template along<Along> == reach::indexed_by_lane) {
        return read_by_lane<typename P::Space, Along, Vec>(site);
      } else {
        return site.template run<Along, Vec>();
      }
    } else {
      return site.template load<Along, Vec>();
    }
  }

  // Not the whole site: a pointer that is kept across a branch puts the ports in local memory.
  decltype(Site::where) where;
  decltype(begin(Site())) loaded;

  template <typename... Points>
  KG_DEVICE void start(const P& product, const Points&... points) {
    const Site site = product.template site<Own, Dot>(points...);
    where = site.where;
    loaded = begin(site);
  }

  KG_DEVICE Lanes<T, Vec> lanes(const P& product) const {
    if constexpr (Port::is_move) {
      return Lanes<T, Vec>(loaded);
    } else {
      return Site{&product.template operand<Own, Dot>(), where}.finish(loaded);
    }
  }
};

// The firsts and the seconds of the pairs are a run each. What they both load is loaded once.
template <typename P, int Own, int Dot, int Vec>
struct Read<P, Own, Dot, k, Vec, false, true> {
  using Half = Read<P, Own, Dot, k, Vec / 2, false, false>;

  Half halves[2];

  template <typename Batch, typename Across, typename Depth>
  KG_DEVICE void start(const P& product, const Batch& matrix, const Across& own,
                       const Depth& depth) {
    halves[0].start(product, matrix, own, Depth{depth.whole, {{0}}});
    halves[1].start(product, matrix, own, Depth{depth.whole, {{1}}});
  }

  KG_DEVICE auto lanes(const P& product) const {
    const auto firsts = halves[0].lanes(product), seconds = halves[1].lanes(product);
    Lanes<typename Half::T, Vec> both;
    #pragma unroll
    for (int lane = 0; lane < Vec; ++lane) {
      both[lane] = lane % 2 ? seconds[lane / 2] : firsts[lane / 2];
    }
    return both;
  }
};

// Several, at one depth.
template <typename P, int Own, int Dot, int Along, int Vec, int Count, bool Whole = false>
struct Reads {
  Read<P, Own, Dot, Along, Vec, Whole> reads[Count];
  const P* owner;

  template <typename Batch, typename Across, typename Depth>
  KG_DEVICE void load(const P& product, const Batch& matrix, const Across* points,
                      const Depth& depth) {
    owner = &product;
    #pragma unroll
    for (int each = 0; each < Count; ++each) {
      reads[each].start(product, matrix, points[each], depth);
    }
  }

  KG_DEVICE auto operator[](int each) const { return reads[each].lanes(*owner); }
};

}  // namespace kg::product
