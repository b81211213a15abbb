// kgen:b4c8b89ece9bbd2c (a checksum: kgen build will not overwrite edits without --force)
// Fills a tile of 16-bit floats in shared memory from a port.
#pragma once

#include "async_copy.cuh"
#include "attention.cuh"

namespace kg::attention {

// How a tile is fed: by cp.async; by cp.async of 8-bit floats, which are widened where they land;
// or else by running the port on this many lanes at once.
inline constexpr int copied = 0, widened = 16;

// Two of a word's four 8-bit floats, exactly.
template <typename Half, typename Byte>
KG_DEVICE u32 widen_pair(u32 word, int pair) {
  Pack<f16, 2> halves;
  if constexpr (is_same<Byte, f8e5m2>) {
    halves.words[0] = __byte_perm(word, 0, pair ? 0x3424 : 0x1404);
  } else {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 890
    asm("cvt.rn.f16x2.e4m3x2 %0, %1;" : "=r"(halves.words[0]) : "h"(u16(word >> 16 * pair)));
#else
    halves = make_pack<f16, 2>(
        [&](int lane) { return cast<f16>(Pack<Byte, 4>{{word}}[2 * pair + lane]); });
#endif
  }
  if constexpr (is_same<Half, f16>) return halves.words[0];
  return __byte_perm(bitcast<u32>(f32(halves[0])), bitcast<u32>(f32(halves[1])), 0x7632);
}

// Rows by Width elements of a tile, from its column `left`. A team of threads takes a row, so that
// its place is worked out once.
template <int Threads, int Rows, int Width, int Feed, typename Tile>
struct Filler {
  Tile& tile;
  int left;

  // From row `top` of the port, with zeros past its edges.
  template <int Down, int Across, typename F, typename Port>
  KG_DEVICE void fill(const F& f, const Port& port, const typename F::template At<batch>& item,
                      typename F::Index top, AsyncCopies& copies) const {
    const auto height = f.template count<Down>() - top, width = f.template count<Across>();
    const auto site = [&](int row, int column) {
      return port.at(item, f.template nearest<Down>(top + row), f.template locate<Across>(column));
    };
    if constexpr (Feed == copied || Feed == widened) {
      using Address = decltype(port.base());
      const bool is_indexed = port.main().is_indexed;
      Address starts[turns];
      // Looking a row up is dear, so a team's members each do one of its rows.
      const bool shares = is_indexed && turns <= team;
      const auto own =
          shares ? site(row_of(member() % turns * each), 0).address() : nullptr;
      #pragma unroll
      for (int turn = 0; turn < turns; ++turn) {
        starts[turn] = shares ? bitcast<Address>(__shfl_sync(~0u, bitcast<u64>(own), turn, team))
                              : site(row_of(turn * each), 0).address();
      }
      #pragma unroll
      for (int run = 0; run < count; ++run) {
        const int row = row_of(run), column = column_of(run);
        const auto* start = starts[run / each];
        const bool is_inside = row < height && column < width && (!is_indexed || start);
        const int place = left + span_of(run) + member() * 8;
        if (has(row)) copies.start(tile.at(row, place), start + column, is_inside);
      }
    } else {
      // Several loads are in flight before the first is stored.
      constexpr int batched = count % 8 == 0 ? 8 : count & -count;
      #pragma unroll 1
      for (int done = 0; done < count; done += batched) {
        Lanes<typename Port::template Handed<>, vec> found[batched];
        #pragma unroll
        for (int run = 0; run < batched; ++run) {
          const int row = row_of(done + run), column = column_of(done + run);
          found[run] = site(row, column < width ? column : 0).template run<Across, vec>();
        }
        #pragma unroll
        for (int run = 0; run < batched; ++run) {
          const int row = row_of(done + run), column = column_of(done + run);
          const auto pack =
              make_pack<Half, vec>([&](int lane) { return cast<Half>(found[run][lane]); });
          if (has(row)) put(row, column, row < height && column < width ? pack : Pack<Half, vec>{});
        }
      }
    }
  }

  // Once this thread's own copies have landed, and before the barrier that hands the tile over.
  template <typename Port>
  KG_DEVICE void settle(const Port&) const {
    if constexpr (Feed == widened) {
      using Byte = typename Port::template Handed<>;
      // A team's bytes lie together, in the first half of the columns that they are to fill.
      const auto column = [](int part) {
        return span_of(part / 2) + (part % 2 * team + member()) * 8;
      };
      Pack<Half, 4> bytes[2 * count];
      __syncwarp();
      #pragma unroll
      for (int part = 0; part < 2 * count; ++part) {
        const int row = row_of(part / 2), landed = (span_of(part / 2) + column(part)) / 2;
        if (has(row)) bytes[part] = load<4>(tile.at(row, left + landed));
      }
      __syncwarp();
      #pragma unroll
      for (int part = 0; part < 2 * count; ++part) {
        if (!has(row_of(part / 2))) continue;
        Pack<Half, 8> wide;
        #pragma unroll
        for (int word = 0; word < 4; ++word) {
          wide.words[word] = widen_pair<Half, Byte>(bytes[part].words[word / 2], word % 2);
        }
        put(row_of(part / 2), column(part), wide);
      }
    }
  }

 private:
  using Half = decltype(read(tile.at(0, 0)));
  static constexpr int vec = Feed == copied ? 8 : Feed, runs = Width / vec;
  static constexpr int team = runs % 8 == 0 ? 8 : runs & -runs, teams = Threads / team;
  static constexpr int turns = (Rows + teams - 1) / teams, each = runs / team, count = turns * each;

  KG_DEVICE static int member() { return threadIdx.x % team; }

  // Of each of this thread's runs.
  KG_DEVICE static int row_of(int run) { return threadIdx.x % Threads / team + run / each * teams; }
  KG_DEVICE static int span_of(int run) { return run % each * team * vec; }  // the team's columns
  KG_DEVICE static int column_of(int run) { return span_of(run) + member() * vec; }
  KG_DEVICE static bool has(int row) { return Rows % teams == 0 || row < Rows; }

  template <int Vec>
  KG_DEVICE void put(int row, int column, const Pack<Half, Vec>& pack) const {
    *reinterpret_cast<Pack<Half, Vec>*>(tile.at(row, left + column)) = pack;
  }
};

}  // namespace kg::attention
