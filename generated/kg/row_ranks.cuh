// kgen:e559ea70df3d9ee5 (a checksum: kgen build will not overwrite edits without --force)
// The greatest values of a row, in order. What follows treats their ranks as a second row:
//
//   auto top = kg::greatest_of(row, ranks, kg::over(x), [&](Element at) { return x[at]; });
//   if (row.is_paused()) return;
//   ranks.each(kg::over(values, ids), [&](Ranked at) {
//     values[at] = top.value(at);
//     ids[at] = top.id(at);
//   });
#pragma once

#include "row_merging.cuh"
#include "row_sieve.cuh"

namespace kg {

// Up to Most are wanted, a power of two. A held row is within a warp, and they are found in its
// registers. Any other is sieved through Room entries of shared memory; with 0, a workspace.
template <typename Plan, int Most, int Room>
struct Ranking : Plan {
  static constexpr int most = Most, room = Room;
  static constexpr bool merges = false, is_held = Plan::keep == Keep::held;
  static constexpr bool has_scratch = Plan::is_split || (!is_held && Room == 0);
  static constexpr int slots = is_held ? (Most + Plan::lanes - 1) / Plan::lanes : 2;
  static constexpr int teams = Plan::warps > 1 ? 1 : Plan::threads / Plan::lanes;  // in a block
  static_assert(is_held ? Plan::warps == 1 && Plan::lie == Lie::aligned : Plan::lanes == 32);
  static_assert(Plan::items * Plan::vec <= 32, "a bit for each of a thread's elements");

  struct Ranks : RowPlan<is_held ? Keep::held : Keep::streamed, Lie::aligned, Plan::lanes,
                         Plan::warps, 1, slots> {
    static constexpr int level = 1;
  };

  KG_DEVICE static int team() { return teams > 1 ? threadIdx.x / Plan::lanes : 0; }
};

// A split row that is sorted by merging. Unless they are reduced or scanned, its ranks are Spread
// over its blocks too.
template <typename Plan, bool Spread>
struct Merging : Plan {
  static constexpr bool merges = true;
  static constexpr int resident = 768 / Plan::threads;  // which keeps a search's loads together

  struct Ranks : RowPlan<Spread ? Keep::split : Keep::streamed, Lie::aligned, 32, Plan::warps,
                         1, 8> {
    static constexpr int level = 1;
  };
};

template <typename Sorted, typename Index>
struct Greatest {
  Sorted sorted;

  KG_DEVICE auto value(const Element<1, Index>& at) const { return sorted[at.position].value(); }
  KG_DEVICE i64 id(const Element<1, Index>& at) const { return sorted[at.position].position(); }
};

namespace detail {

// The key of the last wanted value. Networks over bare keys take a third of the work that they
// would with positions, which are found afterwards.
template <int Most, int Count, typename Team, typename Key>
KG_DEVICE Key last_key(const Team& team, const Key (&keys)[Count], int wanted) {
  Key best[Most], next[Most];
  const auto join = [&] {
    #pragma unroll
    for (int n = 0; n < Most; ++n) best[n] = greater(best[n], next[Most - 1 - n]);
    network::finish<Most>(best);
  };
  #pragma unroll
  for (int first = 0; first < Count; first += Most) {
    Key* run = first == 0 ? best : next;
    #pragma unroll
    for (int n = 0; n < Most; ++n) run[n] = first + n < Count ? keys[first + n] : 0;
    network::sort<Most>(run);
    if (first > 0) join();
  }
  #pragma unroll
  for (int flip = 1; flip < Team::lanes; flip *= 2) {
    #pragma unroll
    for (int n = 0; n < Most; ++n) next[n] = __shfl_xor_sync(~0u, best[n], flip);
    join();
  }
  Key last = best[0];
  #pragma unroll
  for (int n = 1; n < Most; ++n) last = n < wanted ? best[n] : last;
  return last;
}

template <typename T, typename Row, typename Term, typename Index = typename Row::Index>
KG_DEVICE auto greatest_held(Row& whole, Term term, int wanted) {
  using Plan = typename Row::Plan;
  using Item = Entry<T, Index>;
  using Word = typename Item::Word;
  using Bits = typename Item::Bits;
  using Count = row::Fold<Sum<int>>;
  constexpr int vec = Plan::vec, count = Plan::items * vec;
  const auto& team = whole.team;
  const auto position = [&](int n) { return whole.first + (n / vec * Row::gap + n % vec); };

  T values[count] = {};
  typename Item::Key keys[count] = {};
  u32 existing = 0;  // this and the other sets have a bit for each of the thread's elements
  whole.slices(0).each([&](const typename Row::At& at) {
    const int n = at.item * vec + at.lane;
    keys[n] = Item::key_of(values[n] = term(at));
    existing |= 1u << n;
  }, over());
  const auto last = last_key<Plan::most>(team, keys, wanted);

  u32 chosen = 0;
  #pragma unroll
  for (int n = 0; n < count; ++n) chosen |= u32(keys[n] >= last) << n;
  chosen &= existing;
  auto places = team.scan_lanes(Count{{__popc(chosen)}});
  if (__any_sync(~0u, places.total.result() > wanted)) {  // a tie for the last place
    u32 tied = 0;
    #pragma unroll
    for (int n = 0; n < count; ++n) tied |= u32(keys[n] == last) << n;
    tied &= existing, chosen &= ~tied;
    int missing = wanted - whole.team.merge(Count{{__popc(chosen)}}).result();
    for (; __any_sync(~0u, missing > 0); --missing) {
      const Index own = tied ? position(__ffs(tied) - 1) : greatest<Index>;
      const Index earliest = whole.team.merge(row::Fold<Min<Index>>{{own}}).result();
      if (missing > 0 && own == earliest) chosen |= tied & -tied, tied &= tied - 1;
    }
    places = team.scan_lanes(Count{{__popc(chosen)}});
  }

  // They are gathered as bare positions and bits, so that only these few have to become entries.
  __shared__ Item shared[Plan::teams][Plan::most + 1];
  const Entries<Item, Index, false> entries{shared[Plan::team()]};
  Item* next = entries.start + places.before.result();
  #pragma unroll
  for (int n = 0; n < count; ++n) {
    if (chosen >> n & 1) *next++ = {Word(position(n)), bitcast<Bits>(values[n])};
  }
  team.sync();
  const int found = places.total.result();
  #pragma unroll
  for (int slot = 0; slot < Plan::slots; ++slot) {
    if (const int place = team.rank() + slot * Plan::lanes; place < found) {
      const Item bare = entries[place];
      entries[place] = Item::of(bitcast<T>(Bits(bare.key)), Index(bare.tag));
    }
  }
  team.sync();
  sort_by_counting<Plan::slots>(team, entries, found);
  return entries;
}

// What a sieve is offered: the terms of one share.
template <typename Term, typename Share, typename At>
struct Offered {
  const Term& term;
  const Share& share;

  template <typename Use>
  KG_DEVICE void operator()(Use use) const {
    const auto number = [](const At& at) { return (at.item - Share::kept) * Share::vec + at.lane; };
    share.each([&](const At& at) { use(number(at), term(at), at.position); }, over());
  }
};

// Or some of the entries that the parts of a split row have left, among which zeros are gaps.
template <typename Item>
struct Left {
  static constexpr int count = 8;
  Item own[count];

  template <typename Use>
  KG_DEVICE void operator()(Use use) const {
    #pragma unroll
    for (int n = 0; n < count; ++n) {
      if (own[n].tag != 0) use(n, own[n].value(), own[n].position());
    }
  }
};

template <typename Sieve, typename Item>
KG_DEVICE void offer_parts(Sieve& sieve, const Item* left, int count) {
  #pragma unroll 1
  for (int first = 0; first < count; first += Left<Item>::count * sieve.team.size()) {
    Left<Item> some = {};
    #pragma unroll
    for (int n = 0; n < some.count; ++n) {
      const int place = first + n * sieve.team.size() + sieve.team.rank();
      if (place < count) some.own[n] = left[place];
    }
    if (first == 0) sieve.estimate(some);
    sieve.offer(some);
  }
}

template <typename T, typename Row, typename Tensors, typename Term,
          typename Index = typename Row::Index>
KG_DEVICE Entries<Entry<T, Index>, Index> greatest_sieved(Row& whole, const Tensors& tensors,
                                                          Term term, Index wanted) {
  using Plan = typename Row::Plan;
  using At = typename Row::At;
  using Item = Entry<T, Index>;
  using Own = Sieve<Team<Plan>, T, Index>;
  using Count = typename Own::Count;
  __shared__ typename Own::Tally tallies[Plan::teams];
  Own sieve{whole.team, {}, tallies[Plan::team()], Count(wanted), Plan::room};
  if constexpr (Plan::room > 0) {
    __shared__ Item shared[Plan::teams][Plan::room];
    sieve.entries.start = shared[Plan::team()];
  } else {
    sieve.room = (lesser(Count(whole.shape.count), 2 * sieve.wanted) + 7) / 8 * 8;
    sieve.entries.start = reinterpret_cast<Item*>(whole.partials) + i64(whole.number) * sieve.room;
  }
  if (whole.is_paused() || wanted == 0) return {};
  sieve.start();

  const bool is_part = Row::is_split && whole.pass == whole.split.pass;
  if (!Row::is_split || is_part) {
    whole.template stream<true>(tensors, false, [&](const typename Row::Slices& share) {
      const Offered<Term, typename Row::Slices, At> terms{term, share};
      if (share.opens) sieve.estimate(terms);
      sieve.offer(terms);
    });
    if (Row::is_peeled) sieve.offer(Offered<Term, typename Row::Ends, At>{term, whole.ends()});
  }
  if constexpr (Row::is_split) {
    const int count = int(whole.split.parts) * Plan::most;
    Item* left = whole.template scratch<Item>() + i64(whole.number) * count;
    ++whole.pass;
    if (is_part) {
      const int kept = int(sieve.reduce_to(Plan::most));
      for (int place = whole.team.rank(); place < Plan::most; place += whole.team.size()) {
        left[whole.part * Plan::most + place] = place < kept ? sieve.entries[place] : Item{};
      }
      return {};
    }
    offer_parts(sieve, left, count);
  }
  sieve.sort();
  return sieve.entries;
}

}  // namespace detail

// One pass over the row, for as many values as there are ranks.
template <typename Row, typename Ranks, typename Tensors, typename Term>
KG_DEVICE auto greatest_of(Row& whole, const Ranks& ranks, const Tensors& tensors, Term term) {
  using T = decltype(term(typename Row::At()));
  const auto sorted = [&] {
    if constexpr (Row::Plan::merges) {
      return detail::greatest_merged<T>(whole, tensors, term, ranks.shape.count);
    } else if constexpr (Row::is_long) {
      return detail::greatest_sieved<T>(whole, tensors, term, ranks.shape.count);
    } else {
      whole.hold(tensors);
      return detail::greatest_held<T>(whole, term, int(ranks.shape.count));
    }
  }();
  return Greatest<decltype(sorted), typename Row::Index>{sorted};
}

}  // namespace kg
