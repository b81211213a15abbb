// kgen:59d40828699abb8b (a checksum: kgen build will not overwrite edits without --force)
// Sorts a long row with many blocks, when too many of its values are wanted for a sieve.
//
// One launch sorts tiles in shared memory. Each later one merges runs four at a time, from one half
// of a workspace into the other: an entry's new place is its old one, plus the number in each other
// run that beat it. Only as many of a run as are wanted are kept.
#pragma once

#include "row_sort.cuh"

namespace kg::detail {

inline constexpr int merged_runs = 4;

// A thread's Count entries are Gap apart from `first` on, and all in one run.
template <int Count, int Gap, typename Item, typename Index>
KG_DEVICE void merge_entries(Item* to, const Item* from, Index first, Index run, Index length,
                             Index wanted) {
  constexpr int others = merged_runs - 1;
  const Index place = first & (run - 1), start = first - place, kept = lesser(run, wanted);
  const Index own_count = lesser(kept, length - start);
  if (place >= own_count) return;
  Item own[Count];
  #pragma unroll
  for (int n = 0; n < Count; ++n) own[n] = from[start + lesser(place + n * Gap, own_count - 1)];

  Index starts[others], counts[others];
  #pragma unroll
  for (int other = 0; other < others; ++other) {
    const Index other_start = start ^ ((other + 1) * run);
    counts[other] = greater<Index>(lesser(kept, length - other_start), 0);
    starts[other] = counts[other] > 0 ? other_start : start + 1;  // so that a read stays inside
  }
  // Binary searches, side by side so that their loads are in flight together.
  Index beaten[Count][others] = {}, step = run;
  while (step > kept) step /= 2;
  for (; step > 0; step /= 2) {
    Item rivals[others][Count];
    #pragma unroll
    for (int other = 0; other < others; ++other) {
      #pragma unroll
      for (int n = 0; n < Count; ++n) {
        rivals[other][n] = from[starts[other] + lesser(beaten[n][other] + step, counts[other]) - 1];
      }
    }
    #pragma unroll
    for (int other = 0; other < others; ++other) {
      #pragma unroll
      for (int n = 0; n < Count; ++n) {
        const Index next = lesser(beaten[n][other] + step, counts[other]);
        beaten[n][other] = own[n] < rivals[other][n] ? next : beaten[n][other];
      }
    }
  }
  #pragma unroll
  for (int n = 0; n < Count; ++n) {
    Index rank = place + n * Gap;
    if (rank >= own_count) continue;
    #pragma unroll
    for (const Index count : beaten[n]) rank += count;
    if (rank < wanted) to[(start & ~(merged_runs * run - 1)) + rank] = own[n];
  }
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
    constexpr int batch = 32 / sizeof(Item);
    #pragma unroll 1
    for (int place = threadIdx.x; place < tile; place += batch * Plan::threads) {
      merge_entries<batch, Plan::threads>(half(merges), half(merges - 1), first + place, Index(run),
                                          length, wanted);
    }
  } else {
    return {half(merges - 1)};
  }
  whole.pass = int(whole.split.pass) + 1;
  return {};
}

}  // namespace kg::detail
