// Sorts a long row with many blocks, when too many of its values are wanted for a sieve.
//
// One launch sorts tiles in shared memory. Each later one merges runs four at a time, from one half
// of a workspace into the other: an entry's new place is its old one, plus the number in each other
// run that beat it. Only as many of a run as are wanted are kept.
#pragma once

#include "row_sort.cuh"

namespace kg::detail {

inline constexpr int merged_runs = 4;

template <typename Item, typename Index>
KG_DEVICE void merge_entry(Item* to, const Item* from, Index place, Index run, Index length,
                           Index wanted) {
  const Index own = place & (run - 1), group = place & ~(merged_runs * run - 1);
  if (place >= length || own >= wanted) return;
  const Item entry = from[place];
  // Binary searches, side by side so that their loads are in flight together.
  const Item* others[merged_runs - 1];
  Index counts[merged_runs - 1], beaten[merged_runs - 1] = {};
  #pragma unroll
  for (int n = 0; n < merged_runs - 1; ++n) {
    const Index start = lesser((place - own) ^ ((n + 1) * run), length);
    others[n] = from + start, counts[n] = lesser(lesser(run, wanted), length - start);
  }
  for (Index step = run; step > 0; step /= 2) {
    #pragma unroll
    for (int n = 0; n < merged_runs - 1; ++n) {
      const bool is_inside = beaten[n] + step <= counts[n];
      const Item other = is_inside ? others[n][beaten[n] + step - 1] : Item{};
      beaten[n] += entry < other ? step : 0;
    }
  }
  Index rank = own;
  #pragma unroll
  for (const Index count : beaten) rank += count;
  if (rank < wanted) to[group + rank] = entry;
}

template <typename T, typename Row, typename Tensors, typename Term,
          typename Index = typename Row::Index>
KG_DEVICE Entries<Entry<T, Index>, Index, false> greatest_merged(Row& whole, const Tensors& tensors,
                                                                 Term term, Index wanted) {
  using Plan = typename Row::Plan;
  using Item = Entry<T, Index>;
  constexpr int tile = Plan::threads * Plan::items * Plan::vec;
  if (whole.is_paused()) return {};
  const Index length = whole.shape.count, first = whole.part * tile;
  const int merges = int(whole.split.pass) - whole.pass;  // that there have been, after this launch
  Item* const halves = whole.template scratch<Item>() + 2 * i64(whole.number) * length;
  const auto half = [&](int turn) { return halves + turn % 2 * i64(length); };

  if (merges == 0) {
    __shared__ Item shared[tile];
    const Entries<Item, Index> entries{shared};
    const auto share = whole.slices(whole.part);
    tensors.fetch(share);
    share.each([&](const typename Row::At& at) {
      entries[at.position - first] = Item::of(term(at), at.position);
    }, over());
    whole.team.sync();
    const Index count = lesser<Index>(length - first, tile);
    sort_by_merging(whole.team, entries, count);
    for (Index place = threadIdx.x; place < lesser(count, wanted); place += Plan::threads) {
      half(0)[first + place] = entries[place];
    }
  } else if (const i64 run = i64(tile) << 2 * (merges - 1); run < length) {
    #pragma unroll 2
    for (int place = threadIdx.x; place < tile; place += Plan::threads) {
      merge_entry(half(merges), half(merges - 1), first + place, Index(run), length, wanted);
    }
  } else {
    return {half(merges - 1)};
  }
  whole.pass = int(whole.split.pass) + 1;
  return {};
}

}  // namespace kg::detail
