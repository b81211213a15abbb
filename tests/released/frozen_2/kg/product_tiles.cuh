// kgen:e810e28884786e96 (a checksum: kgen build will not overwrite edits without --force)
// For the kernels in which a block takes a tile of results: which tile, how its operands are
// brought in a step of k at a time, and how its sums leave.
#pragma once

#include "async_copy.cuh"
#include "product_reads.cuh"

namespace kg::product {

// How threads reach a port: in runs of Vec along a group. If Whole, each is an aligned piece of one
// tensor.
template <int Along, int Vec, bool Whole = false>
struct Runs {
  static constexpr int along = Along, vec = Vec;
  static constexpr bool is_whole = Whole;
};

template <typename Index>
struct Tile {
  Part<Index> part;
  Index matrix, row, column;
};

// Blocks go down a band of tiles before they go across, so that those which run together share
// their operands in the cache.
template <int Rows, int Columns, typename P>
KG_DEVICE Tile<typename P::Index> tile_of(const P& product) {
  using Index = typename P::Index;
  constexpr u32 band = 8;
  u32 block;
  const auto part = product.part_of(block);
  const u32 down = pieces(count<m>(product), Rows);
  const u32 across = pieces(count<n>(product), Columns);
  const u32 tile = block % (down * across), top = tile / across / band * band;
  const u32 height = lesser(band, down - top), within = tile - top * across;
  return {part, Index(block / (down * across)), Index(top + within % height) * Rows,
          Index(within / height) * Columns};
}

// Walks a part Depth at a time. A step ends early at `stop`: the end of the part, or of a block of
// k.
template <typename Index, int Depth, bool InBlocks = false>
struct Steps {
  Index first, stop, end, block_depth;

  KG_DEVICE explicit Steps(const Part<Index>& part, Index depth = 0)
      : first(part.first),
        stop(InBlocks ? first + depth : part.end),
        end(part.end),
        block_depth(depth) {}

  KG_DEVICE bool remain() const { return first < end; }
  KG_DEVICE bool ends_block() const { return first + Depth >= stop; }

  KG_DEVICE void advance() {
    if (InBlocks && ends_block()) {
      first = stop;
      stop += block_depth;
    } else {
      first += Depth;
    }
  }
};

// One thread's share of an operand's Extent by Depth elements in each step. A row of them runs
// along the group that the port is read along.
template <typename P, int Own, int Dot, int Extent, int Depth, int Threads, typename How>
struct Feeder {
  using Index = typename P::Index;
  static constexpr int vec = How::vec;
  static constexpr bool is_along_k = How::along == k;
  static constexpr u32 across = (is_along_k ? Depth : Extent) / vec, runs = Extent * Depth / vec;
  static constexpr int turns = (runs + Threads - 1) / Threads;

  static KG_DEVICE int row(int turn) { return turn * Threads / across + threadIdx.x / across; }
  static KG_DEVICE int column(int turn) {
    return (turn * Threads % across + threadIdx.x % across) * vec;
  }
  static KG_DEVICE bool has_work() { return runs >= Threads || threadIdx.x < runs; }
  static KG_DEVICE int depth(int turn) { return is_along_k ? column(turn) : row(turn); }

  const P& product;
  PointOf<P, batch> matrix;
  PointOf<P, Own> own[turns];
  Read<P, Own, Dot, How::along, vec, How::is_whole> reads[turns];
  Index depth_left;

  KG_DEVICE Feeder(const P& whole, const Tile<Index>& tile)
      : product(whole), matrix(locate<batch>(whole, tile.matrix)) {
    #pragma unroll
    for (int turn = 0; turn < turns; ++turn) {
      const Index number =
          (Own == m ? tile.row : tile.column) + (is_along_k ? row(turn) : column(turn));
      own[turn] = locate_within<Own, is_along_k ? 1 : vec>(product, number);
    }
  }

  KG_DEVICE auto depth_point(Index first, int turn) const {
    return locate_within<k, is_along_k ? vec : 1>(product, first + depth(turn));
  }

  // Starts to read a step into registers.
  template <typename Step>
  KG_DEVICE void load(const Step& step) {
    depth_left = step.stop - step.first;
    if (!has_work()) return;
    #pragma unroll
    for (int turn = 0; turn < turns; ++turn) {
      reads[turn].start(product, matrix, own[turn], depth_point(step.first, turn));
    }
  }

  // Or starts to copy it into a kg::SharedTile.
  template <typename Step, typename Target>
  KG_DEVICE void copy(const Step& step, AsyncCopies& copies, Target& target) const {
    if (!has_work()) return;
    #pragma unroll
    for (int turn = 0; turn < turns; ++turn) {
      const auto& port = product.template operand<Own, Dot>();
      const auto* from =
          product.template site<Own, Dot>(matrix, own[turn], depth_point(step.first, turn))
              .address();
      const bool is_read =
          step.first + depth(turn) < step.stop && (!port.main().is_indexed || from);
      copies.start<vec * sizeof(*from)>(target.at(row(turn), column(turn)), from, is_read);
    }
  }

  // Calls keep(row, column, pack) for each run that `load` has read.
  template <typename T, typename Keep>
  KG_DEVICE void finish(Keep keep) const {
    if (!has_work()) return;
    #pragma unroll
    for (int turn = 0; turn < turns; ++turn) {
      keep(row(turn), column(turn),
           packed<T>(reads[turn].lanes(product), depth(turn) < depth_left));
    }
  }
};

// A tile's sums pass through shared memory, so that the result's port meets them in whole runs,
// whichever threads worked them out.
template <typename P, int Rows, int Columns, int Threads, typename How>
struct SharedSums {
  using Sum = typename P::Sum;
  static constexpr bool is_along_n = How::along == n;
  static constexpr int lines = is_along_n ? Rows : Columns, length = is_along_n ? Columns : Rows;
  static constexpr int vec = How::vec;

  alignas(16) Sum sums[P::dots][lines][length + (is_along_n ? 8 : 4)];

  KG_DEVICE Sum& at(int dot, int row, int column) {
    return is_along_n ? sums[dot][row][column] : sums[dot][column][row];
  }

  KG_DEVICE void put(const P& product, const Tile<typename P::Index>& tile) const {
    __syncthreads();
    #pragma unroll 2
    for (u32 run = threadIdx.x; run < lines * length / vec; run += Threads) {
      const int line = run / (length / vec), start = run % (length / vec) * vec;
      const auto row = tile.row + (is_along_n ? line : start);
      const auto column = tile.column + (is_along_n ? start : line);
      if (row >= count<m>(product) || column >= count<n>(product)) continue;
      Lanes<Sum, vec> lanes[P::dots];
      #pragma unroll
      for (int dot = 0; dot < P::dots; ++dot) {
        lanes[dot] = Lanes<Sum, vec>(load<vec>(&sums[dot][line][start]));
      }
      product.template put<How::along>(tile.part.number, tile.matrix, row, column, lanes);
    }
  }
};

}  // namespace kg::product
