// kgen:cac341efa949bc1d (a checksum: kgen build will not overwrite edits without --force)
// Windows: lane k's tap t is the element of a row at first + k * Stride + t * Dilation.
#pragma once

#include "indexed.cuh"

namespace kg {

// For lanes that may be anywhere. Reads each tap when it is asked for.
template <Outside Policy, i64 Dilation, typename Reader, typename T, int Vec, typename Position,
          typename Index>
struct LooseTaps {
  Reader reader;
  T fill;
  Index size, step;  // of the row
  Lanes<bool, Vec> guards;
  Lanes<Index, Vec> rows;
  Lanes<Position, Vec> first;

  KG_DEVICE auto tap(Index number = 0) const {
    Lanes<Position, Vec> wanted;
    #pragma unroll
    for (int lane = 0; lane < Vec; ++lane) {
      wanted[lane] = add(first[lane], mul(Position(number), Position(Dilation)));
    }
    Lanes<bool, Vec> valid = guards;
    Lanes<Index, Vec> offsets;
    if constexpr (Policy != Outside::fill) offsets = bound_all<Policy, false>(wanted, size);
    #pragma unroll
    for (int lane = 0; lane < Vec; ++lane) {
      if constexpr (Policy == Outside::fill) {
        valid[lane] &= inside(wanted[lane], size);
        offsets[lane] = Index(wanted[lane]);
      }
      offsets[lane] = add(rows[lane], mul(offsets[lane], step));
    }
    return reader.fetch(valid, fill, offsets);
  }
};

// The same for lanes that slide along one contiguous row.
template <Outside Policy, i64 Stride, i64 Dilation, typename T, int Vec, typename Position,
          typename Index>
struct RowTaps {
  const T* tensor;
  Index row, size;  // its offset, and its length
  Position first;
  bool guard;
  T fill;

  KG_DEVICE Lanes<T, Vec> tap(Index number = 0) const {
    const Position start = add(first, mul(Position(number), Position(Dilation)));
    Lanes<Position, Vec> wanted;
    #pragma unroll
    for (int lane = 0; lane < Vec; ++lane) {
      wanted[lane] = add(start, mul(Position(lane), Position(Stride)));
    }
    Lanes<T, Vec> lanes;
    if constexpr (Policy == Outside::fill) {
      #pragma unroll
      for (int lane = 0; lane < Vec; ++lane) {
        const bool is_there = guard && inside(wanted[lane], size);
        const i64 offset = add(add<i64>(row, start), mul<i64>(lane, Stride));
        lanes[lane] = is_there ? read(tensor + offset) : fill;
      }
    } else {
      constexpr bool cannot_wrap = Stride > -1024 && Stride < 1024;
      const auto found = bound_all<Policy, cannot_wrap>(wanted, size);
      #pragma unroll
      for (int lane = 0; lane < Vec; ++lane) {
        lanes[lane] = guard ? read(tensor + add(row, found[lane])) : fill;
      }
    }
    return lanes;
  }
};

// Holds all that a slice's windows cover in registers.
template <int Stride, int Dilation, int Taps, typename T, int Vec>
struct Span {
  static constexpr int last = (Vec - 1) * Stride + (Taps - 1) * Dilation;
  static constexpr int count = (last + Vec - 1) / Vec + 1;

  Run<T, Vec, count> run;

  // Loads the aligned packs that cover the span, and nothing outside the row.
  template <Outside Policy, bool IsAligned, typename Position, typename Index>
  KG_DEVICE void load(const T* row, Index size, Position first, bool guard, T fill) {
    const int shift = (int(first & (Vec - 1)) + (IsAligned ? 0 : skew<Vec>(row))) & (Vec - 1);
    Position starts[count];
    bool is_ragged[count];
    #pragma unroll
    for (int pack = 0; pack < count; ++pack) {
      const Position start = starts[pack] = add(first, Position(pack * Vec - shift));
      const bool is_needed = guard && pack * Vec <= shift + last;
      const bool is_whole = IsAligned ? inside(start, size) : start >= 0 && start <= size - Vec;
      const bool is_partial = !IsAligned && start > -Vec && start < size;
      is_ragged[pack] = is_needed && !is_whole && (is_partial || Policy != Outside::fill);
      run.packs[pack] = make_pack<T, Vec>([&](int) { return fill; });
      if (is_needed && is_whole) run.packs[pack] = kg::load<Vec>(row + Index(start));
    }
    #pragma unroll
    for (int pack = 0; pack < count; ++pack) {
      if (!is_ragged[pack]) continue;
      using Ragged = RowTaps<Policy, 1, 0, T, Vec, Position, Index>;
      const auto lanes = Ragged{row, 0, size, starts[pack], true, fill}.tap();
      run.packs[pack] = make_pack<T, Vec>([&](int lane) { return lanes[lane]; });
    }
    run.advance(shift);
  }

  KG_DEVICE Lanes<T, Vec> tap(int number = 0) const {
    Lanes<T, Vec> lanes;
    #pragma unroll
    for (int lane = 0; lane < Vec; ++lane) lanes[lane] = run[lane * Stride + number * Dilation];
    return lanes;
  }
};

// Whether such a span runs forwards, is made of whole words, and is worth its registers.
template <i64 Stride, i64 Dilation, int Taps, typename T, int Vec>
inline constexpr bool fits_span =
    Vec > 1 && sizeof(T) * Vec >= 4 && Taps > 0 && u64(Stride) < 64 && u64(Dilation) < 64 &&
    ((Vec - 1) * u64(Stride) + (Taps - 1) * u64(Dilation)) * sizeof(T) < 128;

// Along the indexed axis that follows those of `others`. Taps is 0 if it is left to the call.
template <Outside Policy, i64 Stride, i64 Dilation = 0, int Taps = 1, Access Mode, typename T,
          int Count, int Vec, int Rank, typename Index, Cut How, typename Guard, typename First,
          typename... Others>
KG_DEVICE auto window(const Indexed<Mode, const T, T, Count, Vec, Rank, Index, How>& reader,
                      const Guard& guard, T fill, Index size, const First& first,
                      const Others&... others) {
  using Reader = Indexed<Mode, const T, T, Count, Vec, Rank, Index, How>;
  using Position = conditional_t<is_same<decltype(in_lane(first, 0)), Index>, Index, i64>;
  const auto rows = reader.offsets(others...);
  // If it slides, lane 0 speaks for all, though that lane stands for the first with an element.
  const Position skipped = mul<Position>(reader.slice.begin, Position(Stride));
  [[maybe_unused]] const Position start = sub<Position>(in_lane(first, 0), skipped);
  if constexpr (Reader::wants_span && fits_span<Stride, Dilation, Taps, T, Vec>) {
    Span<int(Stride), int(Dilation), Taps, T, Vec> span;
    span.template load<Policy, Mode == Access::sliding_aligned>(
        reader.tensor + reader.offset(0, rows[0]), size, start, in_lane(guard, 0), fill);
    return span;
  } else if constexpr (Reader::slides) {
    return RowTaps<Policy, Stride, Dilation, T, Vec, Position, Index>{
        reader.tensor, reader.offset(0, rows[0]), size, start, in_lane(guard, 0), fill};
  } else {
    LooseTaps<Policy, Dilation, Reader, T, Vec, Position, Index> taps{
        reader, fill, size, reader.indexed.along[sizeof...(Others)], {}, rows, {}};
    #pragma unroll
    for (int lane = 0; lane < Vec; ++lane) {
      taps.guards[lane] = in_lane(guard, lane);
      taps.first[lane] = in_lane(first, lane);
    }
    return taps;
  }
}

}  // namespace kg
