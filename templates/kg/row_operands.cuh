// A thread's share of a row, and each tensor's elements in it.
#pragma once

#include "positions.cuh"
#include "team.cuh"

namespace kg {

template <int Rank, typename Index>
struct Element {
  int item, lane;  // where its thread keeps it
  Index position;  // along the whole row
  Point<Rank, Index> point;
};

// The slices that a thread takes at one time: Items of them, Gap elements apart, or fewer at the
// row's end. They are kept from item `Kept` on.
template <int Vec, int Items, int Gap, int Kept, int Rank, typename Index>
struct Share {
  static constexpr int vec = Vec, items = Items, kept = Kept;

  const Shape<Rank, Index>& shape;
  Index first, end;

  KG_DEVICE bool has(int item) const { return item * Gap < end - first; }

  KG_DEVICE auto slice(int item) const {
    Slice<Vec, Rank, Index, Cut::rows> found;
    found.shape = &shape;
    found.exists = true;
    found.begin = 0;
    found.end = Vec;
    found.start = first + item * Gap;
    found.point = shape.locate(found.start);
    return found;
  }

  // Calls `visit` for each element in ascending position, and `finish` after each slice.
  template <typename Visit, typename Finish>
  KG_DEVICE void each(Visit visit, Finish finish) const {
    #pragma unroll
    for (int item = 0; item < Items; ++item) {
      if (!has(item)) continue;
      const auto whole = slice(item);
      #pragma unroll
      for (int lane = 0; lane < Vec; ++lane) {
        Element<Rank, Index> at{Kept + item, lane, whole.start + lane, whole.point};
        at.point.column() += lane;
        visit(at);
      }
      finish(whole);
    }
  }
};

// Along the axes that tell rows apart, and along a row's own.
template <int OuterRank, int Rank, typename Index>
struct RowStrides {
  Strides<OuterRank, Index> outer;
  Strides<Rank, Index> row;
};

template <Access Mode, typename T, typename Plan, int Rank, typename Index>
struct RowInput {
  const T* start;
  Strides<Rank, Index> strides;
  bool is_held = false;
  Pack<T, Plan::vec> packs[Plan::items + (Plan::lie == Lie::peeled)];

  KG_DEVICE T operator[](const Element<Rank, Index>& at) const { return packs[at.item][at.lane]; }

  template <typename Share>
  KG_DEVICE void fetch(const Share& share) {
    if (is_held) return;
    #pragma unroll
    for (int item = 0; item < Share::items; ++item) {
      auto& pack = packs[Share::kept + item] = {};
      if (!share.has(item)) continue;
      if constexpr (Share::vec == Plan::vec) {
        pack = load<Mode>(start, steps(), share.slice(item));
      } else {
        pack.words[0] = bitcast<unsigned_of_size<sizeof(T)>>(read(start + share.first * strides.step()));
      }
    }
  }

  // With the step as a constant where Mode fixes it, so that the items' offsets are too.
  KG_DEVICE Strides<Rank, Index> steps() const {
    auto known = strides;
    if (Mode == Access::aligned || Mode == Access::shifted) known.along[Rank - 1] = 1;
    if (Mode == Access::broadcast) known.along[Rank - 1] = 0;
    return known;
  }

  KG_DEVICE void hold() { is_held = true; }
  template <typename Slice>
  KG_DEVICE void flush(const Slice&) const {}
};

template <Access Mode, typename T, typename Plan, int Rank, typename Index>
struct RowOutput {
  T* start;
  Strides<Rank, Index> strides;
  Lanes<T, Plan::vec> lanes;

  KG_DEVICE T& operator[](const Element<Rank, Index>& at) { return lanes[at.lane]; }

  template <int Vec>
  KG_DEVICE void flush(const Slice<Vec, Rank, Index, Cut::rows>& slice) const {
    auto known = strides;
    if (Mode == Access::aligned || Mode == Access::shifted) known.along[Rank - 1] = 1;
    if constexpr (Vec == Plan::vec) {
      store<Mode>(start, known, slice, lanes);
    } else {
      start[slice.point.offset(known)] = lanes[0];
    }
  }

  template <typename Share>
  KG_DEVICE void fetch(const Share&) const {}
  KG_DEVICE void hold() const {}
};

// The position along one of the row's axes.
template <int Rank, typename Index>
struct RowPosition {
  Strides<Rank, Index> strides;

  KG_DEVICE Index operator[](const Element<Rank, Index>& at) const {
    return at.point.offset(strides);
  }
};

// A tensor that is read at positions that the formula works out, an element at a time.
template <typename T, int Count, int Rank, typename Index>
struct RowReader {
  const T* start;
  Strides<Rank, Index> strides;
  Strides<Count, Index> indexed;

  KG_DEVICE RowReader operator[](const Element<Rank, Index>& at) const {
    return {start + at.point.offset(strides), strides, indexed};
  }

  template <typename... Positions>
  KG_DEVICE T read(Positions... positions) const {
    return kg::read(start + Point<Count, Index>{{Index(positions)...}}.offset(indexed));
  }

  template <typename... Positions>
  KG_DEVICE T read_if(bool guard, T fill, Positions... positions) const {
    return guard ? read(positions...) : fill;
  }
};

}  // namespace kg
