// kgen:1b7d3e830e1a5de6 (a checksum: kgen build will not overwrite edits without --force)
// The threads that share a row, and how they merge what each has found.
#pragma once

#include "cluster.cuh"

namespace kg {

// Where a row is between one pass over it and the next.
enum class Keep {
  held,      // in its team's registers
  streamed,  // in memory: each pass reads it again
  split,     // likewise, over several blocks, and each pass is a launch
  chained,   // as split, but each block of the last launch holds one tile, which it can scan
};

// How a row lies in memory.
enum class Lie {
  aligned,  // it is a whole number of slices
  peeled,   // it is contiguous: whole slices lie between a few single elements at its ends
  lines,    // it is many contiguous lines, each of which one warp peels
  across,   // neighbouring rows are closer than a row's own elements, so neighbours take those
};

// A row has Lanes threads in each of Warps warps, and each takes Items slices of Vec elements at a
// time. If a held row needs fewer warps, the block has fewer. A longer one is held by a cluster of
// Blocks; where there are no clusters, the first of those streams it, and the others idle.
template <Keep Where, Lie How, int LaneCount, int WarpCount, int VecCount, int ItemCount,
          int Blocks = 1>
struct RowPlan {
  static constexpr int launched = Blocks, blocks = KG_HAS_CLUSTERS ? Blocks : 1;
  static constexpr Keep keep = blocks < launched ? Keep::streamed : Where;
  static constexpr bool has_all_warps = Where != Keep::held || WarpCount == 1;
  static constexpr bool is_split = Where == Keep::split || Where == Keep::chained;
  static constexpr bool has_scratch = is_split;
  static constexpr int level = 0;  // a second team of the same threads has other shared memory
  static constexpr Lie lie = How;
  static constexpr int lanes = LaneCount, warps = WarpCount, vec = VecCount, items = ItemCount;
  static constexpr bool is_filled = false, is_hasty = false;
  static constexpr int least = 0;  // items that every thread is known to have
  static constexpr int threads = warps > 1 ? 32 * warps : 128;
  static constexpr int rows_per_warp = 32 / lanes;
  // Blocks for each multiprocessor, or 0 to leave that open. With many loads to a thread, the
  // compiler otherwise saves registers by putting each load off until it is needed.
  static constexpr int resident =
      keep != Keep::held && vec == 1 && items == 32 ? 1024 / threads : 0;
};

// A small call waits for memory and not for bandwidth. If it is Hasty, it makes one trip there: a
// held row loads its weights too before its first pass.
template <typename Plan, bool Hasty>
struct Haste : Plan {
  static constexpr bool is_hasty = Hasty;
};

// For a held row that is shared evenly, and just fits: only the last few items need a test.
template <typename Plan>
struct Filled : Plan {
  static constexpr bool is_filled = true;
  static constexpr int least = Plan::items - 4;
};

namespace detail {

template <int Count>
struct Words {
  u32 words[Count];
};

// Two sets, used in turn, so that one barrier for each merge is enough.
template <int Count, int Places, int Level>
KG_DEVICE Words<Count>* shared_places(int turn) {
  __shared__ Words<Count> places[2][Places];
  return places[turn];
}

}  // namespace detail

template <typename Plan>
struct Team {
  static constexpr int lanes = Plan::lanes, seats = Plan::rows_per_warp;
  static constexpr int most_warps = Plan::warps * Plan::blocks;
  static constexpr int gap = Plan::lie == Lie::across ? seats : 1;  // between members' lanes

  i64 length;  // of its row
  int merges = 0;

  KG_DEVICE explicit Team(i64 row_length) : length(row_length) {
    if (Plan::blocks > 1) cluster::start();
  }

  KG_DEVICE static int block_warps() { return Plan::has_all_warps ? Plan::warps : blockDim.x / 32; }
  KG_DEVICE static int warps() { return block_warps() * Plan::blocks; }

  // Which of its warp's rows a thread has, and which of that row's lanes and warps it is.
  KG_DEVICE static int seat() { return threadIdx.x % 32 / (gap > 1 ? 1 : lanes) % seats; }
  KG_DEVICE static int member() { return threadIdx.x / gap % lanes; }
  KG_DEVICE static int warp() {
    return Plan::warps > 1 ? blockIdx.x % Plan::blocks * block_warps() + threadIdx.x / 32 : 0;
  }
  KG_DEVICE static int rank() { return warp() * lanes + member(); }

  KG_DEVICE static int size() { return warps() * lanes; }

  // Barriers for a team within one block. Teams that share a warp must call them together.
  KG_DEVICE static void sync() {
    if constexpr (Plan::warps > 1) {
      __syncthreads();
    } else {
      __syncwarp();
    }
  }
  KG_DEVICE static bool any(bool own) {
    if constexpr (Plan::warps > 1) {
      return __syncthreads_or(own);
    } else {
      __syncwarp();
      return __any_sync(~0u, own);
    }
  }

  template <typename Index>
  KG_DEVICE static Index row_in(Index block) {
    if (Plan::warps > 1) return block / Plan::launched * seats + seat();
    return (block * (Plan::threads / 32) + int(threadIdx.x / 32)) * seats + seat();
  }

  // Every thread of the block must call it. A team's threads all get the same bits, on every run.
  template <typename Accumulator>
  KG_DEVICE Accumulator merge(Accumulator own) {
    own = merge_lanes<lanes>(own);
    if constexpr (Plan::warps > 1) {
      own = merge_warps<Accumulator>(publish(own), warps());
    }
    return Accumulator::commutes ? own : from_member(own, 0);
  }

  // What the first `count` warps have published.
  template <typename Accumulator, typename Place>
  KG_DEVICE static Accumulator merge_warps(const Place* places, int count) {
    constexpr int width = lanes < most_warps ? lanes : most_warps;
    const int first = member() % width;
    auto own = first < count ? bitcast<Accumulator>(places[first * seats]) : Accumulator();
    #pragma unroll
    for (int step = width; step < most_warps; step += width) {
      if (first + step < count) own.merge(bitcast<Accumulator>(places[(first + step) * seats]));
    }
    return merge_lanes<width>(own);
  }

  template <typename Value>
  KG_DEVICE static Value from_member(const Value& own, int other) {
    if (lanes == 1) return own;
    const int source = threadIdx.x % 32 + (other - member()) * gap;
    return moved(own, [&](u32 word) { return __shfl_sync(~0u, word, source); });
  }

  // Among a row's lanes of one warp: what the earlier ones have, and what they all have.
  template <typename Accumulator>
  struct Prefix {
    Accumulator before, total;
  };
  template <typename Accumulator>
  KG_DEVICE static Prefix<Accumulator> scan_lanes(Accumulator own) {
    if (lanes == 1) return {Accumulator(), own};
    const auto earlier = [&](int step) {
      return moved(own, [&](u32 word) { return __shfl_up_sync(~0u, word, step * gap); });
    };
    #pragma unroll
    for (int step = 1; step < lanes; step *= 2) {
      const Accumulator other = earlier(step);
      if (member() >= step) own.merge(other);
    }
    const Accumulator before = earlier(1);
    return {member() > 0 ? before : Accumulator(), from_member(own, lanes - 1)};
  }

  // Shows each warp's words to the whole team, `seats` apart.
  template <typename Value, int Count = sizeof(Value) / 4>
  KG_DEVICE const detail::Words<Count>* publish(const Value& value) {
    const auto own = bitcast<detail::Words<Count>>(value);
    auto* places = detail::shared_places<Count, most_warps * seats, Plan::level>(merges % 2);
    places += seat();
    if constexpr (Plan::blocks > 1) {
      if (merges == 0) cluster::join();
      #pragma unroll
      for (int word = 0; word < Count; ++word) {
        u32* place = places[warp()].words + word;
        if (member() < Plan::blocks) cluster::send(merges, member(), place, own.words[word]);
      }
      cluster::receive(merges, warps() * sizeof(own));
    } else {
      if (member() == 0) places[warp() * seats] = own;
      __syncthreads();
    }
    ++merges;
    return places;
  }

  template <int Width, typename Accumulator>
  KG_DEVICE static Accumulator merge_lanes(Accumulator own) {
    #pragma unroll
    for (int flip = gap; flip < Width * gap; flip *= 2) {
      own.merge(moved(own, [&](u32 word) { return __shfl_xor_sync(~0u, word, flip); }));
    }
    return own;
  }

  template <typename Accumulator, typename Shuffle>
  KG_DEVICE static Accumulator moved(const Accumulator& own, Shuffle shuffle) {
    constexpr int count = sizeof(Accumulator) / 4;
    auto bits = bitcast<detail::Words<count>>(own);
    #pragma unroll
    for (int word = 0; word < count; ++word) bits.words[word] = shuffle(bits.words[word]);
    return bitcast<Accumulator>(bits);
  }
};

}  // namespace kg
