// kgen:56a6f85dcdd5ef06 (a checksum: kgen build will not overwrite edits without --force)
// Finds the tiles of keys that a tile of queries must visit, and those in which it needs the mask.
//
// A first launch notes the span of each of the mask's terms over each tile, and over each stretch
// of 32 tiles. A warp then judges 32 stretches, or the tiles of one, with a lane for each.
#pragma once

#include "attention.cuh"
#include "spans.cuh"

namespace kg::attention {

using spans::Span;

inline constexpr int stretch = 32, survey_threads = 256;

// The spans along one group: for each batch item, its tiles' and then its stretches'.
template <typename Index, int Terms>
struct SpanTable {
  Span* memory;
  Index tiles;

  KG_DEVICE Index stretches() const { return (tiles + stretch - 1) / stretch; }
  KG_DEVICE Span* of_tile(Index item, Index tile) const {
    return memory + (i64(item) * (tiles + stretches()) + tile) * Terms;
  }
  KG_DEVICE Span* of_stretch(Index item, Index number) const {
    return of_tile(item, tiles + number);
  }
};

// What starts the scratch memory of a masked call. The survey clears it.
struct alignas(16) Counters {
  u32 taken, needs_repair;
};

template <typename F, int TileQueries, int TileKeys>
struct Survey {
  using Index = typename F::Index;
  using Masking = typename F::Masking;

  Counters* counters;
  SpanTable<Index, Masking::query_count> query_spans;
  SpanTable<Index, Masking::key_count> key_spans;

  KG_DEVICE Survey(const F& f, void* scratch)
      : counters(static_cast<Counters*>(scratch)),
        query_spans{reinterpret_cast<Span*>(counters + 1), f.template tiles<queries>(TileQueries)},
        key_spans{query_spans.of_tile(f.template count<batch>(), 0),
                  f.template tiles<keys>(TileKeys)} {}
};

// The scratch memory that the survey leaves for other uses.
template <int TileQueries, int TileKeys, typename F>
KG_DEVICE void* after_survey(const F& f, void* scratch) {
  if constexpr (F::is_masked) {
    const Survey<F, TileQueries, TileKeys> survey(f, scratch);
    return survey.key_spans.of_tile(f.template count<batch>(), 0);
  } else {
    return scratch;
  }
}

namespace detail {

template <typename T>
struct Extremes {
  using Wide = conditional_t<is_same<T, bool>, i32, operand_t<T>>;
  Wide low, high;

  KG_DEVICE void add(T value, bool is_first) {
    low = is_first ? Wide(value) : minimum(low, Wide(value));
    high = is_first ? Wide(value) : maximum(high, Wide(value));
  }
  KG_DEVICE Span span() const { return hull(spans::exactly(low), spans::exactly(high)); }
};

KG_DEVICE Span hull_of_lanes(Span span, int width) {
  for (int flip = 1; flip < width; flip *= 2) {
    span =
        hull(span, {__shfl_xor_sync(~0u, span.low, flip), __shfl_xor_sync(~0u, span.high, flip)});
  }
  return span;
}

// Eight threads take each tile of the stretch.
template <int Group, int Tile, typename F, typename Port, typename Table, int... Terms>
KG_DEVICE void survey_stretch(const F& f, const Port& port, const Table& table,
                              typename F::Index item, typename F::Index number, Numbers<Terms...>) {
  constexpr int team = survey_threads / stretch, count = sizeof...(Terms);
  __shared__ Span found[stretch][count];
  const int seat = threadIdx.x / team, member = threadIdx.x % team;
  const auto at = f.template locate<batch>(item);
  const auto tile = number * stretch + seat;

  Tuple<Extremes<typename Port::template Handed<Terms>>...> extremes{};
  #pragma unroll 8
  for (int turn = 0; turn < Tile / team; ++turn) {
    const auto point = f.template nearest<Group>(tile * Tile + turn * team + member);
    const auto terms = port.at(at, point).template run<Group, 1>();
    if constexpr (count == 1) {
      get<0>(extremes).add(terms[0], turn == 0);
    } else {
      (get<Terms>(extremes).add(get<Terms>(terms)[0], turn == 0), ...);
    }
  }
  const Span own[] = {get<Terms>(extremes).span()...};
  #pragma unroll
  for (int term = 0; term < count; ++term) {
    const Span span = hull_of_lanes(own[term], team);
    if (member == 0) found[seat][term] = span;
    if (member == 0 && tile < table.tiles) table.of_tile(item, tile)[term] = span;
  }
  __syncthreads();
  for (int term = threadIdx.x / 32; term < count; term += survey_threads / 32) {
    const Span span = hull_of_lanes(found[threadIdx.x % 32][term], 32);
    if (threadIdx.x % 32 == 0) table.of_stretch(item, number)[term] = span;
  }
}

}  // namespace detail

// A block takes one stretch of one batch item's queries or keys.
template <int TileQueries, int TileKeys, typename F>
KG_DEVICE void survey(const F& f, void* scratch) {
  if constexpr (F::is_masked) {
    using Index = typename F::Index;
    constexpr int query_terms = F::Masking::query_count, key_terms = F::Masking::key_count;
    const Survey<F, TileQueries, TileKeys> all(f, scratch);
    if (blockIdx.x == 0 && threadIdx.x == 0) *all.counters = {};
    const Index of_queries = all.query_spans.stretches();
    const Index each = of_queries + all.key_spans.stretches();
    const Index item = Index(blockIdx.x) / each, number = Index(blockIdx.x) % each;
    if (number < of_queries) {
      if constexpr (query_terms > 0) {
        detail::survey_stretch<queries, TileQueries>(f, f.mask.query_terms, all.query_spans, item,
                                                     number, NumbersBelow<query_terms>());
      }
    } else if constexpr (key_terms > 0) {
      detail::survey_stretch<keys, TileKeys>(f, f.mask.key_terms, all.key_spans, item,
                                             number - of_queries, NumbersBelow<key_terms>());
    }
  }
}

template <typename Index>
struct KeyTile {
  Index first;    // negative once there are no more
  bool is_mixed;  // some key may be masked for some query, or past the end

  KG_DEVICE bool exists() const { return first >= 0; }
};

// The tiles of one share, in order. A whole warp calls `next`, and all its lanes get the same.
template <typename F, int TileQueries, int TileKeys>
class KeyTiles {
  using Index = typename F::Index;

 public:
  KG_DEVICE KeyTiles(const F& formula, void* scratch_memory, const Share<Index>& own)
      : f(formula), scratch(scratch_memory), share(own), place(F::is_masked ? 0 : own.split) {}

  KG_DEVICE KeyTile<Index> next() {
    Index tile = place;
    bool is_mixed = false;
    if constexpr (F::is_masked) {
      if (!find_more()) return {-1, true};
      const int lane = take(live);
      tile = place + lane, is_mixed = mixed >> lane & 1;
    } else {
      if (tile >= f.template tiles<keys>(TileKeys)) return {-1, true};
      place += share.splits;
    }
    return {tile * TileKeys, is_mixed || (tile + 1) * TileKeys > f.template count<keys>()};
  }

 private:
  static KG_DEVICE int take(u32& bits) {
    const int lowest = __ffs(bits) - 1;
    bits &= bits - 1;
    return lowest;
  }

  KG_DEVICE bool find_more() {
    const Survey<F, TileQueries, TileKeys> survey(f, scratch);
    const auto& table = survey.key_spans;
    const int lane = threadIdx.x % 32;
    const auto judge = [&](const Span* key) {
      return F::Masking::Over::of(survey.query_spans.of_tile(share.item, share.query_tile), key);
    };
    while (live == 0) {
      while (live_stretches == 0) {
        if (judged >= table.stretches()) return false;
        const Index own = judged + lane;
        const bool is_live = own < table.stretches() &&
            (table.tiles <= stretch || !judge(table.of_stretch(share.item, own)).is_never());
        live_stretches = __ballot_sync(~0u, is_live);
        judged += 32;
      }
      place = (judged - 32 + take(live_stretches)) * stretch;
      const Index own = place + lane;
      const bool is_ours = own < table.tiles && own % share.splits == share.split;
      const Span verdict = is_ours ? judge(table.of_tile(share.item, own)) : Span{0, 0};
      live = __ballot_sync(~0u, !verdict.is_never());
      mixed = __ballot_sync(~0u, !verdict.is_always());
    }
    return true;
  }

  const F& f;
  void* scratch;
  Share<Index> share;
  Index place;       // the first tile of this stretch; with no mask, the next tile
  Index judged = 0;  // stretches
  u32 live_stretches = 0, live = 0, mixed = 0;
};

}  // namespace kg::attention
