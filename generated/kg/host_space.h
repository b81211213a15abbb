// kgen:a5de9d7a2fad17df (a checksum: kgen build will not overwrite edits without --force)
// The axes of one launch, and the kernel parameters that describe them.
#pragma once

#include "host_call.h"
#include "shape.cuh"

namespace kg::host {

template <typename Index>
Divisor<Index> divisor(i64 value) {
  int shift = 0;
  while ((i128(1) << shift) < value) ++shift;
  const i128 multiplier = (((i128(1) << shift) - value) << (8 * sizeof(Index))) / value + 1;
  return {Index(value), Index(multiplier), Index(shift)};
}

// These two become whichever Shape or Strides a kernel takes, padded with leading axes of 1.
template <int MostAxes>
struct AnyShape {
  i64 count, inner, cross;
  Bounded<i64, MostAxes> radices;

  template <int Rank, typename Index>
  KG_OUT_OF_LINE operator Shape<Rank, Index>() const {
    Shape<Rank, Index> shape{Index(count), Index(inner), Index(cross), {}};
    for (int to = Rank - 1, from = radices.size() - 1; to >= 0; --to, --from) {
      shape.radices[to] = divisor<Index>(from < 0 ? 1 : maximum(radices[from], 1));
    }
    return shape;
  }
};

template <int MostAxes>
struct AnyStrides {
  Bounded<i64, MostAxes> along;
  i64 padding = 0;
  int unpadded = 0;  // this many of the first come before the padding

  template <int Rank, typename Index>
  KG_OUT_OF_LINE operator Strides<Rank, Index>() const {
    Strides<Rank, Index> strides;
    for (int to = Rank - 1, from = along.size() - 1; to >= 0; --to, --from) {
      const i64 padded = from < unpadded ? padding : along[from];
      strides.along[to] = Index(to < unpadded ? along[to] : padded);
    }
    return strides;
  }
};

// The fastest axis is the last. A row is the strides of one operand, or of one piece of a list.
template <int MostAxes, int MostRows>
struct Space {
  struct Line {
    i64 extent = 1;
    i64 steps[MostRows] = {};
    i64 order = 0;  // the greatest goes first
    bool is_joined = false;
  };

  Bounded<Line, MostAxes> lines;

  void insert(const Line& line) {
    int place = lines.size();
    while (place > 0 && lines[place - 1].order < line.order) --place;
    lines.add(line);
    lines.move(lines.size() - 1, place);
  }

  // Makes one of each two neighbours, if every row runs on from the inner into the outer.
  void merge() {
    int kept = 0;
    for (Line line : lines) {
      bool continues = kept > 0;
      for (int row = 0; continues && row < MostRows; ++row) {
        continues = lines[kept - 1].steps[row] == i128(line.steps[row]) * line.extent;
      }
      if (continues) line.extent *= lines[--kept].extent;
      lines[kept++] = line;
    }
    lines.cut_to(kept);
  }

  int rank() const { return lines.size(); }
  i64 inner() const { return lines.last().extent; }
  i64 cross() const { return rank() > 1 ? lines[rank() - 2].extent : 1; }
  i64 step(int row) const { return lines.last().steps[row]; }

  i64 count() const {
    i64 product = 1;
    for (const Line& line : lines) product = capped_product(product, line.extent);
    return product;
  }

  // No offset of the row is greater, even with `more` added.
  i64 span(int row, i64 more = 0) const {
    i128 sum = more;
    for (const Line& line : lines) {
      sum += capped_product(maximum(line.extent - 1, 1), abs(line.steps[row]));
    }
    return sum < greatest<i64> ? i64(sum) : greatest<i64>;
  }

  // The greatest common divisor of the row's strides, but that along one axis.
  i64 pitch(int row, int left_out) const {
    i64 common = 0;
    for (int axis = 0; axis < rank(); ++axis) {
      if (axis != left_out) common = gcd(common, lines[axis].steps[row]);
    }
    return common;
  }

  // `last` replaces the last extents in the divisors.
  KG_OUT_OF_LINE AnyShape<MostAxes> shape(std::initializer_list<i64> last = {}) const {
    AnyShape<MostAxes> shape{count(), inner(), cross(), {}};
    for (const Line& line : lines) shape.radices.add(line.extent);
    shape.radices.cut_to(rank() - int(last.size()));
    for (const i64 radix : last) shape.radices.add(radix);
    return shape;
  }

  KG_OUT_OF_LINE AnyStrides<MostAxes> strides(int row) const {
    AnyStrides<MostAxes> strides;
    for (const Line& line : lines) strides.along.add(line.steps[row]);
    return strides;
  }

  AnyStrides<MostAxes> dense() const {
    AnyStrides<MostAxes> strides;
    i64 stride = strides.padding = count();
    for (const Line& line : lines) strides.along.add(stride /= line.extent);
    return strides;
  }
};

}  // namespace kg::host
