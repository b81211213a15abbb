// kgen:7ec11b3592a9e283 (a checksum: kgen build will not overwrite edits without --force)
// Positions along an axis: a slice's own, whether one is inside, and what becomes of one outside.
#pragma once

#include "integers.cuh"
#include "slice.cuh"

namespace kg {

enum class Outside { fill, clamp, wrap, reflect };

// A value that is the same in every lane may be given just once.
template <typename T>
KG_DEVICE T in_lane(T value, int) { return value; }
template <typename T, int Vec>
KG_DEVICE T in_lane(const Pack<T, Vec>& pack, int lane) { return pack[lane]; }
template <typename T, int Vec>
KG_DEVICE T in_lane(const Lanes<T, Vec>& lanes, int lane) { return lanes[lane]; }

// An extent of 0 leaves the size to the call.
template <int Extent>
KG_DEVICE i64 extent_or(i64 size) { return Extent ? Extent : size; }

// Each lane's position along one axis. Mode tells the compiler which lanes agree or are neighbours.
template <Access Mode, int Vec, int Rank, typename Index, Cut How>
KG_DEVICE Lanes<Index, Vec> positions(Strides<Rank, Index> strides,
                                      const Slice<Vec, Rank, Index, How>& slice) {
  if (Mode == Access::shifted) strides = {};
  if (Mode != Access::any) strides.along[Rank - 1] = Mode == Access::shifted;
  Lanes<Index, Vec> lanes;
  #pragma unroll
  for (int lane = 0; lane < Vec; ++lane) {
    // The mask changes nothing, but shows where in a pack each of a window's taps will lie.
    const Index position = Mode == Access::aligned ? (slice.point.column() & -Vec) + lane
                                                   : slice.offset(lane, strides);
    __builtin_assume(position >= 0);
    lanes[lane] = position;
  }
  return lanes;
}

template <typename Position, typename Size>
KG_DEVICE bool inside(Position position, Size size) {
  using Unsigned = conditional_t<sizeof(Position) < 4 || is_signed<Position>,
                                 unsigned_of_size<sizeof(position + size)>, Position>;
  return Unsigned(position) < unsigned_of_size<sizeof(Size)>(size);
}

namespace detail {

// Whether one fold brings the position inside.
template <Outside Policy, typename Index>
KG_DEVICE bool is_near(Index position, Index size) {
  using Unsigned = unsigned_of_size<sizeof(Index)>;
  const Unsigned margin = Policy == Outside::wrap ? size : size - 1;
  return Policy == Outside::clamp || position + margin < size + 2 * margin;
}

template <Outside Policy, typename Index>
KG_DEVICE Index fold_once(Index position, Index size) {
  if constexpr (Policy == Outside::clamp) {
    return lesser<Index>(greater<Index>(position, 0), size - 1);
  } else if constexpr (Policy == Outside::wrap) {
    return position < 0 ? position + size : position >= size ? position - size : position;
  } else {
    return lesser(greater(position, neg(position)), sub<Index>(2 * (size - 1), position));
  }
}

// Out of line: it is rare, and a division is long.
template <Outside Policy, typename Position, typename Index>
__device__
#ifdef __CUDA_ARCH__
    __noinline__
#endif
    Index fold_fully(Position position, Index size) {
  const Position period = Policy == Outside::wrap ? size : 2 * (size - 1);
  return fold_once<Policy>(Index(remainder(position, period)), size);
}

}  // namespace detail

// The position inside that Policy puts in the place of any other. The size is at least 1.
template <Outside Policy, typename Position, typename Index>
KG_DEVICE Index bound(Position position, Index size) {
  using Wide = conditional_t<sizeof(Position) < 4 || is_same<Position, Index>, Index, i64>;
  if constexpr (is_same<Position, u64>) {
    if (position < u64(size)) return Index(position);
    return Policy == Outside::clamp ? size - 1 : detail::fold_fully<Policy>(position, size);
  } else {
    return detail::is_near<Policy, Wide>(position, size)
               ? Index(detail::fold_once<Policy, Wide>(position, size))
               : detail::fold_fully<Policy>(Wide(position), size);
  }
}

// The same for a whole slice, with one branch. If InOrder, the ends speak for the lanes between.
template <Outside Policy, bool InOrder, typename Position, int Vec, typename Index>
KG_DEVICE Lanes<Index, Vec> bound_all(const Lanes<Position, Vec>& positions, Index size) {
  Lanes<Index, Vec> lanes;
  bool are_near = true;
  #pragma unroll
  for (int lane = 0; lane < Vec; ++lane) {
    lanes[lane] = Index(detail::fold_once<Policy, Position>(positions[lane], size));
    if (InOrder && lane != 0 && lane != Vec - 1) continue;
    are_near &= detail::is_near<Policy, Position>(positions[lane], size);
  }
  if (!are_near) {
    #pragma unroll
    for (int lane = 0; lane < Vec; ++lane) {
      lanes[lane] = detail::fold_fully<Policy>(positions[lane], size);
    }
  }
  return lanes;
}

// Which of a stage's checks a thread has seen fail.
template <int Count>
struct Checks {
  bool failed[Count] = {};

  // Whether the element is wanted and inside. One that is wanted and outside is a failure.
  KG_DEVICE bool require(int check, bool is_inside, bool is_wanted = true) {
    failed[check] |= is_wanted && !is_inside;
    return is_wanted && is_inside;
  }

  KG_DEVICE void report(u32* errors) const {
    #pragma unroll
    for (int check = 0; check < Count; ++check) {
      if (failed[check]) errors[check] = 1;
    }
  }
};

}  // namespace kg
