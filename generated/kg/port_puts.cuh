// kgen:cb3ccdabd0eb6875 (a checksum: kgen build will not overwrite edits without --force)
// A tensor that a port writes at positions that its formula works out.
#pragma once

#include "port_operands.cuh"

namespace kg {
namespace detail {

// What a formula writes through, for one run of lanes.
template <int Run, typename T, int Count, int Vec, typename Index>
struct RunWriter {
  T* first;
  Index step;
  Strides<Count, Index> indexed;

  template <typename Guard, typename Values, typename... Positions>
  KG_DEVICE void write_if(const Guard& guard, const Values& values,
                          const Positions&... positions) const {
    const auto start = [&](int lane) {
      return first + Point<Count, Index>{{Index(in_lane(positions, lane))...}}.offset(indexed);
    };
    Lanes<T, Vec> lanes;
    #pragma unroll
    for (int lane = 0; lane < Vec; ++lane) lanes[lane] = in_lane(values, lane);

    if constexpr (Run >= reach::strided) {  // the host has found that all lanes agree
      if (in_lane(guard, 0)) store_run<Run>(start(0), step, lanes);
    } else {
      #pragma unroll
      for (int lane = 0; lane < Vec; ++lane) {
        if (in_lane(guard, lane)) start(lane)[lane * step] = lanes[lane];
      }
    }
  }
};

template <typename T, typename Runs, typename Steps, int Count, typename Index>
struct PortWriter : Located<T, Runs, Steps> {
  static constexpr bool is_written = true, is_indexed = true;

  Strides<Count, Index> indexed;

  template <int Along, int Vec, typename PortPoint>
  KG_DEVICE auto prepare(const PortPoint& where) const {
    return RunWriter<Runs::template along<Along>, T, Count, Vec, Index>{
        this->address(where), PortPoint::template step<Runs, Along>(this->strides), indexed};
  }
};

}  // namespace detail

template <typename Runs, typename T, int Rank, int Count, typename Index>
KG_DEVICE auto stores(T* tensor, const Strides<Rank, Index>& strides,
                      const Strides<Count, Index>& indexed) {
  using Writer = detail::PortWriter<T, Runs, Strides<Rank, Index>, Count, Index>;
  return Writer{{{}, tensor, strides}, indexed};
}

}  // namespace kg
