// kgen:812ad970b9487d63 (a checksum: kgen build will not overwrite edits without --force)
// Lists of tensors. Threads walk the one tensor that a list's pieces make when they lie end to end
// along the joined axis, and reach each piece through a pointer and strides of its own.
#pragma once

#include "slice.cuh"

namespace kg {

// A parameter with an entry for each piece. It is passed by value, so a launch copies nothing
// beforehand and can be captured in a graph.
template <typename Entry, int Capacity>
struct PerPiece {
  Entry of[Capacity];
};

// Where pieces start along the joined axis. None is empty.
template <int Capacity, typename Index>
struct Seams {
  Divisor<Index> width;        // of every piece but a shorter last one; all zero if they differ
  Index leap;                  // the greatest power of two below the number of pieces, or zero
  Index starts[Capacity + 1];  // those past the last piece are the axis's extent

  KG_DEVICE int piece_at(Index position) const {
    if (width.value) return int(width.quotient(position));
    int piece = 0;
    #pragma unroll 1
    for (int step = int(leap); step > 0; step /= 2) {
      piece += starts[piece + step] <= position ? step : 0;
    }
    return piece;
  }
};

// A band is a run of positions along the first axis.
template <typename Index>
struct Bands {
  Index threads;          // that have work
  Index height;           // in positions
  Divisor<Index> slices;  // in one band
};

// A thread's work: the same slice of Items bands in a row, which all lie in the same pieces.
// Threads that read different entries of a parameter take turns, so one look-up serves every band.
template <int Vec, int Items, int Rank, int Axis, typename Index, Cut How>
struct Column {
  static_assert(Items == 1 || Axis > 0, "bands must not cross from one piece into the next");
  static constexpr int vec = Vec, items = Items, axis = Axis;
  static constexpr bool joins_lanes = Axis == Rank - 1;

  Slice<Vec, Rank, Index, How> top;
  Index height;
  int piece;  // of the first lane that holds an element

  // The lead decides where slices start; it may be null.
  template <typename Lead, int Capacity>
  KG_DEVICE Column(const Shape<Rank, Index>& shape, const Bands<Index>& bands,
                   const Seams<Capacity, Index>& seams, Index thread, const Lead* lead,
                   const Strides<Rank, Index>& lead_strides)
      : top(shape, thread + bands.slices.quotient(thread) * bands.slices.value * (Items - 1), lead,
            lead_strides),
        height(bands.height),
        piece(seams.piece_at(position(0))) {}

  KG_DEVICE Index position(int lane) const {
    return top.point.along[Axis] + (joins_lanes ? top.held(lane) : 0);
  }

  KG_DEVICE bool has(int item) const {
    return item == 0 || item * height < top.shape->radices[0].value - top.point.along[0];
  }

  // How far an item is below the top. One that does not exist stands for the top, so that no branch
  // comes between a thread's loads.
  KG_DEVICE Index drop(int item) const { return has(item) ? item * height : 0; }

  KG_DEVICE Slice<Vec, Rank, Index, How> slice(int item) const {
    auto moved = top;
    moved.point.along[0] += drop(item);
    return moved;
  }
};

// Stores lanes at any address. Where the thread before stores the elements just before, the two make
// an aligned pack between them. Every running thread of the warp calls this, wanted or not.
template <typename T, int Vec>
KG_DEVICE void store_shifted(T* address, const Lanes<T, Vec>& lanes, bool is_wanted,
                             bool follows_one, bool is_followed) {
  const int shift = skew<Vec>(address);
  if (is_wanted && shift == 0) store(address, lanes);
  if constexpr (sizeof(T) * Vec >= 4) {
    Run<T, Vec, 2> run;
    run.packs[1] = make_pack<T, Vec>([&](int lane) { return lanes[lane]; });
    #pragma unroll
    for (int word = 0; word < Pack<T, Vec>::word_count; ++word) {
      run.packs[0].words[word] = __shfl_up_sync(~0u, run.packs[1].words[word], 1);
    }
    follows_one &= threadIdx.x % 32 > 0;
    is_followed &= threadIdx.x % 32 < 31;
    if (!is_wanted || shift == 0) return;
    run.advance(Vec - shift);
    if (follows_one) store(address - shift, Lanes<T, Vec>(run.packs[0]));
  } else {
    if (!is_wanted || shift == 0) return;
    follows_one = is_followed = false;
  }
  #pragma unroll
  for (int lane = 0; lane < Vec; ++lane) {
    if (!(lane < Vec - shift ? follows_one : is_followed)) address[lane] = lanes[lane];
  }
}

// One lane of a column, in the piece that holds it.
template <typename T, typename Index>
struct Spot {
  T* top;
  Index fall, step;  // the piece's strides along the first axis and the last
  Index before;      // how many elements of the piece's row come before this one
  Index left;        // and from this one on

  // Whether each item's lanes, from this one on, are neighbours in memory.
  template <typename Column>
  KG_DEVICE bool is_run(const Column& column) const {
    return column.top.is_full() && step == 1 && left >= Column::vec;
  }

  template <typename Column>
  KG_DEVICE bool is_aligned(const Column& column) const {
    const bool stays_so = Column::items == 1 || column.height * fall % Column::vec == 0;
    return stays_so && skew<Column::vec>(top) == 0;
  }
};

// A list, as one thread sees it.
template <typename T, int Rank, typename Index, int Capacity, typename Column>
struct List {
  static constexpr int Vec = Column::vec, Items = Column::items;

  const PerPiece<T*, Capacity>& pointers;
  const PerPiece<Strides<Rank, Index>, Capacity>& strides;
  const Seams<Capacity, Index>& seams;
  const Column& column;

  KG_DEVICE List(const PerPiece<T*, Capacity>& pointers,
                 const PerPiece<Strides<Rank, Index>, Capacity>& strides,
                 const Seams<Capacity, Index>& seams, const Column& column)
      : pointers(pointers), strides(strides), seams(seams), column(column) {}

  KG_DEVICE Spot<T, Index> spot(int piece, int lane) const {
    const Strides<Rank, Index> own = strides.of[piece];
    auto point = column.top.point;
    point.column() += column.top.held(lane);
    const Index end = Column::joins_lanes ? seams.starts[piece + 1] : column.top.shape->inner;
    const Index left = end - point.column();
    point.along[Column::axis] -= seams.starts[piece];
    return {pointers.of[piece] + point.offset(own), own.along[0], own.step(), point.column(), left};
  }

  // Calls visit(lane, spot) for each lane. No piece is empty, so the next is never two pieces on.
  template <typename Visit>
  KG_DEVICE void each_lane(Visit visit) const {
    int piece = column.piece;
    #pragma unroll
    for (int lane = 0; lane < Vec; ++lane) {
      const bool may_cross = Column::joins_lanes && lane > 0;
      piece += may_cross && column.position(lane) >= seams.starts[piece + 1];
      visit(lane, spot(piece, lane));
    }
  }

  // Mode is `aligned` if every slice is one aligned run of one piece, and otherwise `any`.
  template <Access Mode, typename Element>
  KG_DEVICE void load(Pack<Element, Vec> (&packs)[Items]) const {
    const auto first = spot(column.piece, 0);
    const bool is_clear_of_ends = first.before >= Vec && first.left >= 2 * Vec;
    const auto address = [&](const Spot<T, Index>& at, int item) -> const Element* {
      return at.top + column.drop(item) * at.fall;
    };
    if (Mode == Access::aligned || Vec == 1 || (first.is_run(column) && first.is_aligned(column))) {
      #pragma unroll
      for (int item = 0; item < Items; ++item) packs[item] = kg::load<Vec>(address(first, item));
    } else if (sizeof(T) < 4 && first.is_run(column) && is_clear_of_ends) {
      #pragma unroll
      for (int item = 0; item < Items; ++item) {
        packs[item] = load_shifted<Vec>(address(first, item));
      }
    } else {
      Lanes<Element, Vec> lanes[Items];
      each_lane([&](int lane, const Spot<T, Index>& at) {
        #pragma unroll
        for (int item = 0; item < Items; ++item) lanes[item][lane] = read(address(at, item));
      });
      #pragma unroll
      for (int item = 0; item < Items; ++item) {
        packs[item] = make_pack<Element, Vec>([&](int lane) { return lanes[item][lane]; });
      }
    }
  }

  template <Access Mode>
  KG_DEVICE void store(const Lanes<T, Vec> (&lanes)[Items]) const {
    const auto first = spot(column.piece, 0);
    const bool is_run = Mode == Access::aligned || Vec == 1 || first.is_run(column);
    #pragma unroll
    for (int item = 0; item < Items; ++item) {
      T* address = first.top + column.drop(item) * first.fall;
      const bool is_wanted = is_run && column.has(item);
      if constexpr (Mode == Access::aligned || Vec == 1) {
        if (is_wanted) kg::store(address, lanes[item]);
      } else {
        store_shifted(address, lanes[item], is_wanted, first.before >= Vec, first.left >= 2 * Vec);
      }
    }
    if (is_run) return;
    each_lane([&](int lane, const Spot<T, Index>& at) {
      #pragma unroll
      for (int item = 0; item < Items; ++item) {
        if (!column.has(item) || column.top.held(lane) != lane) continue;
        at.top[item * column.height * at.fall] = lanes[item][lane];
      }
    });
  }
};

}  // namespace kg
