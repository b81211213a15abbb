// kgen:1d846ca567d0ff6f (a checksum: kgen build will not overwrite edits without --force)
// Finds the greatest entries of a long row in one pass over it.
//
// Those that reach a floor are added to a buffer. Whenever that fills, a radix selection raises the
// floor and drops what is under it. Which are kept meanwhile depends on how threads race, but the
// wanted ones always are, and no two tie, so the sorted result does not.
#pragma once

#include "row_sort.cuh"

namespace kg {

// A team is a whole warp or a whole block, and all of it makes each call.
template <typename Team, typename T, typename Index>
struct Sieve {
  using Item = Entry<T, Index>;
  using Count = unsigned_of_size<sizeof(Index)>;
  struct Tally {  // in shared memory
    Count bins[256], held;
  };

  const Team& team;
  Entries<Item, Index> entries;
  Tally& tally;
  Count wanted, room;  // there is room for more than are wanted, or else for the whole row
  Item floor = {};

  KG_DEVICE void start() {
    if (team.rank() == 0) tally.held = 0;
    team.sync();
  }

  // `values(f)` calls f(number, value, position) for up to 32 values, numbered from 0.

  // A first floor, from the greatest of each thread's values, or of each quarter of them. It spares
  // filling the buffer several times.
  template <typename Values>
  KG_DEVICE void estimate(Values values) {
    const int size = team.size(), groups = 2 * wanted > Count(size) ? 4 : 1;
    if (2 * wanted > Count(groups * size) || room < Count(groups * size)) return;
    typename Item::Key best[4] = {};
    values([&](int number, T value, Index) {
      best[number % 4] = greater(best[number % 4], Item::key_of(value));
    });
    if (groups == 1) best[0] = greater(greater(best[0], best[1]), greater(best[2], best[3]));
    #pragma unroll
    for (int group = 0; group < 4; ++group) {
      if (group < groups) entries[group * size + team.rank()] = {0, best[group]};
    }
    floor = floor_for(groups * size, wanted + wanted / 2, Item::bytes / 2);
  }

  // Few values become entries, but the compiler would make all of them ahead, in its registers.
  KG_DEVICE static Item entry_of(T value, Index position) {
#ifdef __CUDA_ARCH__
    if constexpr (Item::bytes == 8) {
      u32 bits = bitcast<typename Item::Bits>(value);
      asm volatile("" : "+r"(bits), "+r"(position));
      value = bitcast<T>(typename Item::Bits(bits));
    }
#endif
    return Item::of(value, position);
  }

  template <typename Values>
  KG_DEVICE void offer(Values values) {
    u32 waiting = ~0u;  // a bit for each value
    #pragma unroll 1
    for (bool has_filled = false;; has_filled = true) {
      const auto least = operand_t<T>(floor.value());
      u32 reaching = 0;
      values([&](int number, T value, Index) {
        if (!(operand_t<T>(value) < least)) reaching |= 1u << number;
      });
      waiting &= reaching;
      // That lets in ties and NaN, which do no harm unless they are many.
      if (waiting && (has_filled || floor.tag != 0 || least != least)) {
        values([&](int number, T value, Index position) {
          if (!(waiting >> number & 1) || operand_t<T>(value) > least) return;
          if (entry_of(value, position) < floor) waiting &= ~(1u << number);
        });
      }
      if (waiting) {
        Count place = atomicAdd(&tally.held, Count(__popc(waiting)));
        values([&](int number, T value, Index position) {
          if (!(waiting >> number & 1) || place >= room) return;
          entries[place++] = entry_of(value, position);
          waiting &= ~(1u << number);
        });
      }
      if (!team.any(waiting != 0)) return;
      thin(room, wanted + (room - wanted) / 4);
    }
  }

  // Leaves no more than `most`, which is at least as many as are wanted. Returns how many.
  KG_DEVICE Count reduce_to(Count most) {
    if (const Count count = tally.held; count <= most) return count;
    thin(tally.held, most);
    return tally.held;
  }

  KG_DEVICE void sort() {
    const Count few = lesser(2 * team.size(), 128);
    Count most = few;
    while (most < wanted) most *= 2;
    const Count count = reduce_to(most);
    if (count <= few) return sort_by_counting<2>(team, entries, int(count));
    sort_by_merging(team, entries, Index(count));
  }

  KG_DEVICE void thin(Count count, Count most) {
    floor = greater(floor, floor_for(count, most, Item::bytes));
    if (team.rank() == 0) tally.held = 0;
    // In place: those that stay go no further back than the last that has been read.
    constexpr int slots = 4;
    #pragma unroll 1
    for (Count first = 0; first < count; first += slots * team.size()) {
      Item own[slots] = {};
      #pragma unroll
      for (int slot = 0; slot < slots; ++slot) {
        const Count place = first + slot * team.size() + team.rank();
        if (place < count) own[slot] = entries[place];
      }
      team.sync();
      #pragma unroll
      for (const Item& entry : own) {
        if (entry.tag != 0 && !(entry < floor)) entries[atomicAdd(&tally.held, Count(1))] = entry;
      }
    }
    team.sync();
  }

  // One that the wanted entries reach, and no more than `most` unless `bytes` cannot tell them
  // apart. It is found a byte at a time, from a histogram of the entries that match so far.
  KG_DEVICE Item floor_for(Count count, Count most, int bytes) const {
    Item found = {}, known = {};
    Count above = 0;
    #pragma unroll 1
    for (int byte = Item::first_byte; byte < bytes; ++byte) {
      for (int bin = team.rank(); bin < 256; bin += team.size()) tally.bins[bin] = 0;
      team.sync();
      #pragma unroll 2
      for (Count place = team.rank(); place < count; place += team.size()) {
        const Item entry = entries[place];
        if ((entry.key & known.key) == found.key && (entry.tag & known.tag) == found.tag) {
          atomicAdd(&tally.bins[entry.get(byte)], Count(1));
        }
      }
      team.sync();
      const Bin bin = bin_of_last(above);
      team.sync();
      found.set(byte, int(bin.digit)), known.set(byte, 255);
      above = bin.above;
      if (above + bin.count <= most) break;
    }
    return found;
  }

  struct Bin {
    Count digit, above, count;
  };

  // The one that holds the last wanted entry. Each warp finds it, eight bins to a lane.
  KG_DEVICE Bin bin_of_last(Count above) const {
    const int top = 255 - 8 * team.member();
    Count counts[8];
    row::Fold<Sum<Count>> own;
    #pragma unroll
    for (int n = 0; n < 8; ++n) own.running.add(counts[n] = tally.bins[top - n]);
    above += team.scan_lanes(own).before.result();
    const int lane = __popc(__ballot_sync(~0u, above < wanted)) - 1;
    Bin found = {};
    #pragma unroll
    for (int n = 0; n < 8; above += counts[n++]) {
      if (above < wanted) found = {Count(top - n), above, counts[n]};
    }
    return team.from_member(found, lane);
  }
};

}  // namespace kg
