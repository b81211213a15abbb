// kgen:51f16ae5c6219127 (a checksum: kgen build will not overwrite edits without --force)
// A square of the last two axes, through which a block turns the inputs whose fastest axis is the
// first of the two. They are loaded along that axis, pass through shared memory, and are read back
// along the last axis like any other. Both extents must be whole numbers of packs.
#pragma once

#include "slice.cuh"

namespace kg {

template <int Threads, int Vec, int Edge, int Rank, typename Index>
struct Tile {
  static_assert(Rank >= 2, "a tile spans two axes");
  static constexpr int vec = Vec, edge = Edge;
  static constexpr int packs_per_line = Edge / Vec;
  static constexpr int items = Edge * packs_per_line / Threads;

  const Shape<Rank, Index>* shape;
  Point<Rank, Index> corner;

  KG_DEVICE explicit Tile(const Shape<Rank, Index>& whole)
      : shape(&whole), corner(whole.locate(Index(blockIdx.x))) {
    corner.along[Rank - 2] *= Edge;
    corner.along[Rank - 1] *= Edge;
  }

  // An item is one pack of one line: a row of the tile, or a column while it is being staged.
  KG_DEVICE static int line(int item) { return (item * Threads + threadIdx.x) / packs_per_line; }
  KG_DEVICE static int pack(int item) { return (item * Threads + threadIdx.x) % packs_per_line; }

  // Where a column keeps a pack. A warp reads one pack's worth of rows from every Vec-th column,
  // and without the exclusive or those would all share their banks.
  KG_DEVICE static int swizzle(int column, int pack) { return pack ^ (column / Vec); }

  KG_DEVICE Slice<Vec, Rank, Index, Cut::rows> slice(int item) const {
    Slice<Vec, Rank, Index, Cut::rows> slice{};
    const Index row = corner.along[Rank - 2] + line(item);
    const Index column = corner.along[Rank - 1] + pack(item) * Vec;
    slice.shape = shape;
    slice.exists = row < shape->cross && column < shape->inner;
    slice.end = Vec;
    slice.point = clamped(row, 1, column, Vec);
    return slice;
  }

  KG_DEVICE Point<Rank, Index> column_start(int item) const {
    const Index row = corner.along[Rank - 2] + pack(item) * Vec;
    return clamped(row, Vec, corner.along[Rank - 1] + line(item), 1);
  }

  // The nearest place from which so many rows and columns lie inside the tensor.
  KG_DEVICE Point<Rank, Index> clamped(Index row, int rows, Index column, int columns) const {
    Point<Rank, Index> point = corner;
    point.along[Rank - 2] = lesser(row, shape->cross - rows);
    point.along[Rank - 1] = lesser(column, shape->inner - columns);
    return point;
  }
};

template <Access Mode>
inline constexpr bool may_be_staged = Mode == Access::staged || Mode == Access::any;

// Room for a tile, if the input may need it.
template <typename T, Access Mode, typename Square>
struct TileBuffer {
  static constexpr bool needed = may_be_staged<Mode>;
  Pack<T, Square::vec> columns[needed ? Square::edge : 1][needed ? Square::packs_per_line : 1];
};

// One thread's packs of one input. A block loads all of its inputs, stages them, synchronises, and
// then turns each pack before it is read.
template <typename T, Access Mode, typename Square>
struct TileInput {
  static constexpr int Vec = Square::vec;

  Pack<T, Vec> packs[Square::items];
  TileBuffer<T, Mode, Square>& buffer;
  bool is_staged;

  template <int Rank, typename Index>
  KG_DEVICE TileInput(const T* tensor, const Strides<Rank, Index>& strides, const Square& tile,
                      TileBuffer<T, Mode, Square>& shared)
      : buffer(shared) {
    const Index step = strides.step();
    const bool crossed = strides.along[Rank - 2] == 1 && (step > 1 || step < -1);
    is_staged = Mode == Access::staged || (Mode == Access::any && crossed);
    #pragma unroll
    for (int item = 0; item < Square::items; ++item) {
      packs[item] = is_staged ? load<Vec>(tensor + tile.column_start(item).offset(strides))
                              : load<Mode>(tensor, strides, tile.slice(item));
    }
  }

  KG_DEVICE void stage() {
    if constexpr (may_be_staged<Mode>) {
      #pragma unroll
      for (int item = 0; item < Square::items; ++item) {
        const int column = Square::line(item);
        buffer.columns[column][Square::swizzle(column, Square::pack(item))] = packs[item];
      }
    }
  }

  KG_DEVICE void turn([[maybe_unused]] int item) {
    if constexpr (may_be_staged<Mode>) {
      if (!is_staged) return;
      const int row = Square::line(item), first = Square::pack(item) * Vec;
      packs[item] = make_pack<T, Vec>([&](int lane) {
        const auto& pack = buffer.columns[first + lane][Square::swizzle(first, row / Vec)];
        return read(reinterpret_cast<const T*>(&pack) + row % Vec);
      });
    }
  }

  KG_DEVICE const Pack<T, Vec>& operator[](int item) const { return packs[item]; }
};

}  // namespace kg
