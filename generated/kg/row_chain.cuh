// kgen:81cb7f133e5a6b7f (a checksum: kgen build will not overwrite edits without --force)
// Scans a row that many blocks share, a tile each, in one pass over it.
//
// Tiles leave their totals in a tree: a node covers `radix` nodes of the level below, and the last
// tile beneath it writes it. What comes before a tile is then its earlier siblings at each level.
// So which totals are added, and in what order, depends on nothing but the tile's number, and no
// tile waits for another's whole prefix.
#pragma once

#include "rows.cuh"

namespace kg {

// The last launch follows this many that reduce.
template <typename Plan, int Passes>
struct Chained : Plan {
  static constexpr int passes = Passes;
};

// Launch -1 of a chained row: no ticket is taken, and no node is written.
template <typename Plan, typename Index>
KG_DEVICE bool clears(Partials<Plan> partials, const Split<Index>& split) {
  if constexpr (Plan::keep == Keep::chained) {
    const i64 word = i64(blockIdx.x) * blockDim.x + threadIdx.x;
    if (split.pass < 0 && word < split.parts) reinterpret_cast<u64*>(partials)[word] = 0;
    return split.pass < 0;
  } else {
    return false;
  }
}

// Each word holds 32 bits of a total and a flag, which so arrive together with no fence.
template <typename State>
struct ChainNode {
  static constexpr int count = sizeof(State) / 4;
  static constexpr u64 is_written = 1ull << 32;
  volatile u64 words[count];

  KG_DEVICE void write(const State& state) {
    const auto bits = bitcast<detail::Words<count>>(state);
    #pragma unroll
    for (int word = 0; word < count; ++word) words[word] = is_written | bits.words[word];
  }

  KG_DEVICE bool read(State& state) const {
    detail::Words<count> bits;
    u64 flags = is_written;
    #pragma unroll
    for (int word = 0; word < count; ++word) {
      const u64 seen = words[word];
      bits.words[word] = u32(seen);
      flags &= seen;
    }
    state = bitcast<State>(bits);
    return flags != 0;
  }
};

template <typename Row, typename State>
struct Chain {
  using Plan = typename Row::Plan;
  static constexpr int bits = Plan::lanes == 32 ? 5 : 3, radix = 1 << bits;
  static_assert(Plan::warps * bits >= 24, "a warp for each level; the host bounds the tiles");

  const Row& whole;
  ChainNode<State>* nodes;
  u32 tiles;

  KG_DEVICE u32 capacity() const { return tiles + tiles / 4; }
  KG_DEVICE static int shift(int level) { return lesser(level * bits, 31); }  // past any tile
  KG_DEVICE u32 ancestor(int level) const { return u32(whole.part) >> shift(level); }

  KG_DEVICE ChainNode<State>& node(int level, u32 number) const {
    for (u32 below = tiles; level > 0; --level, below >>= bits) number += below;
    if (Plan::lie == Lie::across) return nodes[i64(number) * whole.rows + whole.number];
    return nodes[i64(whole.number) * capacity() + number];
  }

  // The total of the earlier siblings of this tile's ancestor, once they are all there.
  KG_DEVICE State siblings(int level) const {
    const int count = whole.exists() ? ancestor(level) % radix : 0;
    const u32 first = ancestor(level) - count;
    State total;
    for (bool is_complete = count == 0; !is_complete;) {
      total = State(), is_complete = true;
      #pragma unroll
      for (int step = 0; step < radix; step += Plan::lanes) {
        if (step + whole.team.member() >= count) continue;
        State other;
        is_complete &= node(level, first + step + whole.team.member()).read(other);
        total.merge(other);
      }
    }
    return whole.team.template merge_lanes<Plan::lanes>(total);
  }
};

// Given this tile's total, that of all before it. Every thread of the block must call it.
template <typename Row, typename State>
KG_DEVICE State look_back(Row& whole, State total) {
  using Tree = Chain<Row, State>;
  const Tree tree{whole, reinterpret_cast<ChainNode<State>*>(whole.partials),
                  u32(whole.last_part + 1)};
  whole.partials += i64(tree.capacity()) * whole.rows * sizeof(ChainNode<State>);

  // Each warp has a level. It first writes the node there, if this tile is the last beneath it.
  const int level = whole.team.warp();
  if (((u32(whole.part) + 1) & ((1u << Tree::shift(level)) - 1)) == 0) {
    for (int below = 0; below < level; ++below) total.merge(tree.siblings(below));
    if (whole.exists() && whole.team.member() == 0) {
      tree.node(level, tree.ancestor(level)).write(total);
    }
  }
  const auto* levels = whole.team.publish(tree.siblings(level));
  return whole.team.template merge_warps<State>(levels, whole.team.warps());
}

}  // namespace kg
