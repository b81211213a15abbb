// kgen:824a64a420ee4e9c (a checksum: kgen build will not overwrite edits without --force)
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
template <int Vec, int Items, int Gap, int Kept, int Rank, typename Index, Cut How = Cut::rows>
struct Share {
  static constexpr int vec = Vec, items = Items, kept = Kept;

  const Shape<Rank, Index>& shape;
  Index first, end;
  // As far as the compiler can be told: it has the items up to `least`, and none from `most` on.
  int least = 0, most = Items;
  int skipped = 0;  // items that have been dealt with

  KG_DEVICE bool has(int item) const {
    return item < least || (item >= skipped && item < most && item * Gap < end - first);
  }

  KG_DEVICE auto slice(int item) const {
    Slice<Vec, Rank, Index, How> found;
    found.shape = &shape;
    found.exists = true;
    found.begin = 0;
    found.end = Vec;
    found.start = first + item * Gap;
    found.point = shape.locate(found.start);
    return found;
  }

  // In bytes from the first item, which makes each address one multiply-add.
  template <typename T>
  KG_DEVICE T* element(int item, T* row, const Strides<Rank, Index>& strides) const {
    if (Rank > 1) return row + shape.locate(has(item) ? first + item * Gap : 0).offset(strides);
    const Index step = strides.step();
    const auto bytes = reinterpret_cast<const char*>(row + i64(first) * step);
    return (T*)(bytes + i64(step) * (item * Gap * int(sizeof(T))));
  }

  // Calls `visit` for each element in ascending position, and stores each slice that it writes.
  template <typename Visit, typename Tensors>
  KG_DEVICE void each(Visit visit, const Tensors& tensors) const {
    #pragma unroll
    for (int item = 0; item < Items; ++item) {
      if (!has(item)) continue;
      const auto whole = slice(item);
      #pragma unroll
      for (int lane = 0; lane < Vec; ++lane) {
        Element<Rank, Index> at{Kept + item, lane, whole.start + lane, whole.point};
        at.point.column() += lane;
        if (How == Cut::flat) at.point = shape.locate(at.position);
        visit(at);
      }
      tensors.flush(*this, item);
    }
  }
};

// Along the axes that tell rows apart, and along a row's own.
template <int OuterRank, int Rank, typename Index>
struct RowStrides {
  Strides<OuterRank, Index> outer;
  Strides<Rank, Index> row;

  // With the step as a constant where Mode fixes it, so that the items' offsets are too.
  template <Access Mode>
  KG_DEVICE Strides<Rank, Index> known() const {
    auto steps = row;
    if (Mode <= Access::shifted) steps.along[Rank - 1] = 1;
    if (Mode == Access::broadcast) steps.along[Rank - 1] = 0;
    return steps;
  }
};

template <Access Mode, typename T, typename Plan, int Rank, typename Index>
struct RowInput {
  // The lanes of a slice, unless it may run on into the next line of the row.
  static constexpr bool is_one_for_all =
      Mode == Access::broadcast && (Rank == 1 || Plan::lie != Lie::peeled);

  const T* start;
  Strides<Rank, Index> strides;
  bool is_held = false;
  Pack<T, Plan::vec> packs[Plan::items + (Plan::lie == Lie::peeled)];

  KG_DEVICE T operator[](const Element<Rank, Index>& at) const {
    if (is_one_for_all) return packs[at.item][0];
#ifdef __CUDA_ARCH__
    if constexpr (is_same<T, bf16> && Plan::vec > 1) {  // as halves, each widens in one step
      u16 halves[2];
      asm("mov.b32 {%0, %1}, %2;" : "=h"(halves[0]), "=h"(halves[1])
                                  : "r"(packs[at.item].words[at.lane / 2]));
      return bitcast<T>(halves[at.lane % 2]);
    }
#endif
    return packs[at.item][at.lane];
  }

  template <typename Share>
  KG_DEVICE void fetch(const Share& share) {
    if (is_held) return;
    #pragma unroll
    for (int item = 0; item < Share::items; ++item) {
      if (item < share.skipped || item >= share.most) continue;
      auto& pack = packs[Share::kept + item] = {};
      // A row of several axes is never empty, and with no branch its tensors share coordinates.
      if (!share.has(item) && !(is_one_for_all && Rank > 1)) continue;
      if constexpr (Share::vec == 1 || is_one_for_all) {
        const T element = read(share.element(item, start, strides));
        pack.words[0] = bitcast<unsigned_of_size<sizeof(T)>>(element);
      } else {
        pack = load<Mode>(start, strides, share.slice(item));
      }
    }
  }

  KG_DEVICE void hold() { is_held = true; }
  template <typename Share>
  KG_DEVICE void flush(const Share&, int) const {}
};

template <Access Mode, typename T, typename Plan, int Rank, typename Index>
struct RowOutput {
  T* start;
  Strides<Rank, Index> strides;
  Lanes<T, Plan::vec> lanes;

  KG_DEVICE T& operator[](const Element<Rank, Index>& at) { return lanes[at.lane]; }

  template <typename Share>
  KG_DEVICE void flush(const Share& share, int item) const {
    if constexpr (Share::vec == 1) {
      *share.element(item, start, strides) = lanes[0];
    } else {
      store<Mode>(start, strides, share.slice(item), lanes);
    }
  }

  template <typename Share>
  KG_DEVICE void fetch(const Share&) const {}
  KG_DEVICE void hold() const {}
};

// The tensors that a pass uses.
template <typename... Tensors>
struct Over {
  template <typename Share>
  KG_DEVICE void fetch(const Share&) const {}
  template <typename Share>
  KG_DEVICE void flush(const Share&, int) const {}
  KG_DEVICE void hold() const {}
};

template <typename First, typename... Rest>
struct Over<First, Rest...> {
  First& first;
  Over<Rest...> rest;

  template <typename Share>
  KG_DEVICE void fetch(const Share& share) const { first.fetch(share), rest.fetch(share); }
  template <typename Share>
  KG_DEVICE void flush(const Share& share, int item) const {
    first.flush(share, item), rest.flush(share, item);
  }
  KG_DEVICE void hold() const { first.hold(), rest.hold(); }
};

KG_DEVICE Over<> over() { return {}; }

template <typename First, typename... Rest>
KG_DEVICE Over<First, Rest...> over(First& first, Rest&... rest) {
  if constexpr (sizeof...(Rest) > 0) {
    return {first, over<Rest...>(rest...)};
  } else {
    return {first, {}};
  }
}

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
