// kgen:15ed1602fd087156 (a checksum: kgen build will not overwrite edits without --force)
// The axes of a launch: from a thread's number to coordinates, and from those to an offset.
#pragma once

#include "pack.cuh"

namespace kg {

// Divides any Index that is not negative by one multiplication. With W the width of Index, the
// host sets shift = ceil(log2(value)) and multiplier = 2^W * (2^shift - value) / value + 1.
template <typename Index>
struct Divisor {
  Index value, multiplier, shift;

  KG_DEVICE Index quotient(Index n) const {
    if constexpr (sizeof(Index) == 4) {
      return Index((__umulhi(u32(n), u32(multiplier)) + u32(n)) >> shift);
    } else {
      return Index((__umul64hi(u64(n), u64(multiplier)) + u64(n)) >> shift);
    }
  }
};

// For a value that the compiler knows, and finds its own multiplier for.
template <typename Index>
struct KnownDivisor {
  Index value;

  KG_DEVICE Index quotient(Index n) const {
    using Unsigned = unsigned_of_size<sizeof(Index)>;
    return Index(Unsigned(n) / Unsigned(value));
  }
};

// In elements; zero and negative ones are allowed.
template <int Rank, typename Index>
struct Strides {
  Index along[Rank];

  KG_DEVICE Index step() const { return along[Rank - 1]; }
};

template <int Rank, typename Index>
struct Point {
  Index along[Rank];

  KG_DEVICE Index& column() { return along[Rank - 1]; }
  KG_DEVICE Index column() const { return along[Rank - 1]; }

  KG_DEVICE Index offset(const Strides<Rank, Index>& strides) const {
    Index sum = 0;
    #pragma unroll
    for (int axis = 0; axis < Rank; ++axis) sum += along[axis] * strides.along[axis];
    return sum;
  }
};

// A row is a run along the last axis.
template <int Rank, typename Index, typename Radix = Divisor<Index>>
struct Shape {
  Index count;          // of elements
  Index inner, cross;   // the extents of the last axis and of the one before
  Radix radices[Rank];  // the extents, counted in whatever pieces the kernel cuts each axis into

  // The first coordinate is past its radix if there is no such piece.
  KG_DEVICE Point<Rank, Index> locate(Index number) const {
    Point<Rank, Index> point;
    #pragma unroll
    for (int axis = Rank - 1; axis > 0; --axis) {
      const Index outer = radices[axis].quotient(number);
      point.along[axis] = number - outer * radices[axis].value;
      number = outer;
    }
    point.along[0] = number;
    return point;
  }
};

// The shape whose strides in C order are `dense`.
template <int Rank, typename Index>
KG_DEVICE auto pinned_shape(Index count, const Strides<Rank, Index>& dense) {
  Shape<Rank, Index, KnownDivisor<Index>> shape;
  shape.count = count;
  shape.inner = 1;
  Index covered = count;
  #pragma unroll
  for (int axis = 0; axis < Rank; ++axis) {
    shape.cross = shape.inner;
    shape.inner = shape.radices[axis].value = covered / dense.along[axis];
    covered = dense.along[axis];
  }
  return shape;
}

}  // namespace kg
