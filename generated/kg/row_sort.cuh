// kgen:60bed26da99922f7 (a checksum: kgen build will not overwrite edits without --force)
// Values with their positions, in top-k's order, and two ways for a team to sort them.
#pragma once

#include "rows.cuh"

namespace kg {

// Two words that compare as one number. It is greater for a greater value, NaN being greatest, and
// then for an earlier position. No two elements tie, and all of them are above zero.
template <typename T, typename Index>
struct alignas(sizeof(T) > 4 || sizeof(Index) > 4 ? 16 : 8) Entry {
  using Word = conditional_t<(sizeof(T) > 4 || sizeof(Index) > 4), u64, u32>;
  using Bits = unsigned_of_size<sizeof(T)>;
  using Key = conditional_t<(sizeof(T) > 4), u64, u32>;
  static constexpr Bits sign = Bits(1) << (8 * sizeof(T) - 1);
  static constexpr int bytes = 2 * sizeof(Word), first_byte = sizeof(Word) - sizeof(T);

  Word tag;  // the position's complement, and then a bit that tells -0 from the 0 that it ties with
  Word key;

  KG_DEVICE static Key key_of(T value) {
    if constexpr (is_integer<T>) {
      return Bits(Bits(value) ^ (is_signed<T> ? sign : 0));
    } else {
      const auto wide = widen(value);
      Bits bits = wide != wide ? Bits(~sign) : wide == 0 ? 0 : bitcast<Bits>(value);
#ifdef __CUDA_ARCH__
      if constexpr (is_same<T, f32>) bits = bitcast<Bits>(__fadd_rn(value, 0.0f));  // does both
#endif
      return Bits(bits ^ (Bits(signed_of_size<sizeof(T)>(bits) >> (8 * sizeof(T) - 1)) | sign));
    }
  }

  KG_DEVICE static Entry of(T value, Index position) {
    const bool is_minus_zero = !is_integer<T> && bitcast<Bits>(value) == sign;
    return {Word(~Word(position) << 1 | is_minus_zero), key_of(value)};
  }

  KG_DEVICE T value() const {
    if constexpr (is_integer<T>) {
      return bitcast<T>(Bits(key ^ (is_signed<T> ? sign : 0)));
    } else {
      return bitcast<T>(Bits(tag & 1 ? sign : key & sign ? key ^ sign : ~key));
    }
  }
  KG_DEVICE Index position() const { return Index(~tag >> 1); }

  KG_DEVICE bool operator<(const Entry& other) const {
    if constexpr (bytes == 8) {
      return (u64(key) << 32 | tag) < (u64(other.key) << 32 | other.tag);
    } else {
      return (key < other.key) | ((key == other.key) & (tag < other.tag));
    }
  }

  // Bytes count from the most significant.
  KG_DEVICE static int shift_of(int byte) { return 8 * (~byte & (bytes / 2 - 1)); }
  KG_DEVICE int get(int byte) const {
    return (byte < bytes / 2 ? key : tag) >> shift_of(byte) & 255;
  }
  KG_DEVICE void set(int byte, int digit) {
    key |= byte < bytes / 2 ? Word(digit) << shift_of(byte) : 0;
    tag |= byte < bytes / 2 ? 0 : Word(digit) << shift_of(byte);
  }
};

// If there are Many, neighbours are permuted among eight, so threads 8 apart use different banks.
template <typename Item, typename Index, bool Many = true>
struct Entries {
  Item* start;

  KG_DEVICE Item& operator[](Index place) const {
    return start[Many ? place ^ (place >> 4 & 7) : place];
  }
};

// Networks over registers, which put the greatest first.
namespace network {

template <typename Item>
KG_DEVICE void order(Item& first, Item& second) {
  const Item high = greater(first, second), low = lesser(second, first);
  first = high, second = low;
}

// One step: each item against the one whose place differs from its own in these bits.
template <int Count, typename Item>
KG_DEVICE void exchange(Item* items, int bits) {
  #pragma unroll
  for (int place = 0; place < Count; ++place) {
    if (place < (place ^ bits)) order(items[place], items[place ^ bits]);
  }
}

// Sorts each run of Run items that falls and then rises, or is such a run rotated.
template <int Count, int Run = Count, typename Item>
KG_DEVICE void finish(Item* items) {
  if constexpr (Run > 1) {
    exchange<Count>(items, Run / 2);
    finish<Count, Run / 2>(items);
  }
}

template <int Count, int Run = Count, typename Item>
KG_DEVICE void sort(Item* items) {
  if constexpr (Run > 1) {
    sort<Count, Run / 2>(items);
    exchange<Count>(items, Run - 1);
    finish<Count, Run / 2>(items);
  }
}

}  // namespace network

// Both sorts need a barrier before them, and end with one.

// For up to Slots entries to a thread: an entry's place is the number that beat it.
template <int Slots, typename Team, typename Item, typename Index, bool Many>
KG_DEVICE void sort_by_counting(const Team& team, Entries<Item, Index, Many> entries, int count) {
  Item own[Slots] = {};
  int places[Slots] = {};
  #pragma unroll
  for (int slot = 0; slot < Slots; ++slot) {
    const int place = team.rank() + slot * team.size();
    if (place < count) own[slot] = entries[place];
  }
  #pragma unroll 8
  for (int place = 0; place < (team.rank() < count ? count : 0); ++place) {
    const Item other = entries[place];
    #pragma unroll
    for (int slot = 0; slot < Slots; ++slot) places[slot] += own[slot] < other;
  }
  team.sync();
  #pragma unroll
  for (int slot = 0; slot < Slots; ++slot) {
    if (places[slot] < count && own[slot].tag != 0) entries[places[slot]] = own[slot];
  }
  team.sync();
}

// A bitonic sort. A thread takes eight entries through three steps between barriers. Every step
// moves the greater forward, so the places from `count` on can stand for zeros, and need no memory.
template <typename Team, typename Item, typename Index>
KG_DEVICE void sort_by_merging(const Team& team, Entries<Item, Index> entries, Index count) {
  using Place = unsigned_of_size<sizeof(Index)>;
  for (int run = 3; Place(1) << (run - 1) < Place(count) || run == 3; ++run) {
    for (int top = run; top > 0; top -= 3) {
      const int low = greater(top - 3, 0);  // the eight differ in three bits from this one up
      const Place below = (Place(1) << low) - 1, mirror = top == run ? below : 0;
      for (Place group = team.rank();; group += team.size()) {
        if ((group & ~below) << 3 >= Place(count)) break;
        const Place first = (group & ~below) << 3 | (group & below);
        const auto place = [&](int n) { return (first | Place(n) << low) ^ (n < 4 ? 0 : mirror); };
        Item own[8] = {};
        #pragma unroll
        for (int n = 0; n < 8; ++n) {
          if (place(n) < Place(count)) own[n] = entries[place(n)];
        }
        if (run == 3) network::sort<8, 4>(own);
        top == run ? network::exchange<8>(own, 7) : network::exchange<8>(own, 4);
        network::finish<8, 4>(own);
        #pragma unroll
        for (int n = 0; n < 8; ++n) {
          if (place(n) < Place(count)) entries[place(n)] = own[n];
        }
      }
      team.sync();
    }
  }
}

}  // namespace kg
