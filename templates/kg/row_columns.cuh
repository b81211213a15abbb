// For a team that takes many rows in turn, and also sums down their columns:
//
//   kg::ColumnSums<float, Plan> sums;
//   for (kg::Turns turns(row, outer); turns.has_row(); turns.advance()) formula(row, sums.terms());
//   sums.store<Mode>(row, parts, strides);
//
// A thread has the same columns of every row, so it sums them in registers, with no exchange.
#pragma once

#include "rows.cuh"

namespace kg {

// A thread may have 128 registers, and so few threads run at once.
template <typename Plan>
struct InTurns : Plan {
  static_assert(Plan::keep == Keep::held && Plan::lie == Lie::aligned && Plan::blocks == 1);
  static constexpr int resident = 512 / Plan::threads;
};

template <typename Plan>
KG_DEVICE int team_count() {
  return gridDim.x * (Plan::warps > 1 ? 1 : Plan::threads / Plan::lanes);
}

KG_DEVICE void prefetch_to_l2([[maybe_unused]] const void* address) {
#ifdef __CUDA_ARCH__
  asm volatile("prefetch.global.L2 [%0];" : : "l"(__cvta_generic_to_global(address)));
#endif
}

// Steps a team's `row` through every `team_count`th one. A block's teams all take as many turns,
// since they shuffle together; one that is past the last row has an empty copy of that.
template <typename Row, typename Outer>
struct Turns {
  using Index = typename Row::Index;
  using Plan = typename Row::Plan;

  Row& row;
  const Outer& outer;
  Index block_row = Index(blockIdx.x) * (team_count<Plan>() / gridDim.x);

  KG_DEVICE Turns(Row& first, const Outer& rows) : row(first), outer(rows) {}

  KG_DEVICE bool has_row() const { return block_row < row.rows; }

  KG_DEVICE void advance() {
    block_row += team_count<Plan>();
    row.number += team_count<Plan>();
    row.point = outer.locate(lesser(row.number, row.rows - 1));
    row.tail = row.end = row.exists() ? row.shape.count : 0;
  }

  // Asks L2 for this thread's share of the next row. Registers have no room to load it early, and
  // too few threads run for one row's loads to keep the memory busy while another is worked on.
  template <Access Mode, typename T>
  KG_DEVICE void prefetch(const T* tensor, const typename Row::Steps& strides) const {
    const Index next = row.number + team_count<Plan>();
    if (next >= row.rows) return;
    const T* start = tensor + outer.locate(next).offset(strides.outer);
    if constexpr (Mode == Access::broadcast) {
      prefetch_to_l2(start);
    } else if constexpr (Mode <= Access::shifted) {
      #pragma unroll
      for (int item = 0; item < Plan::items; ++item) {
        if (row.slices(0).has(item)) prefetch_to_l2(start + row.first + item * Row::gap);
      }
    }
  }
};

template <typename T, typename Plan>
struct ColumnSums {
  Lanes<T, Plan::vec> sums[Plan::items] = {};

  // To a formula this is an output, and what it writes is added.
  struct Terms {
    static constexpr bool turns = false, is_staged = false;

    ColumnSums& columns;
    Lanes<T, Plan::vec> lanes;

    template <typename Element>
    KG_DEVICE T& operator[](const Element& at) { return lanes[at.lane]; }

    template <typename Share>
    KG_DEVICE void flush(const Share&, int item) const {
      #pragma unroll
      for (int lane = 0; lane < Plan::vec; ++lane) columns.sums[item][lane] += lanes[lane];
    }

    template <typename Share>
    KG_DEVICE void fetch(const Share&) const {}
    template <typename Share>
    KG_DEVICE void close(const Share&) const {}
    KG_DEVICE void hold() const {}
  };

  KG_DEVICE Terms terms() { return {*this, {}}; }

  // `parts` has a dense row for each team, even one that had no row to sum.
  template <Access Mode, typename Row>
  KG_DEVICE void store(const Row& row, T* parts, const typename Row::Steps& strides) const {
    T* own = parts + row.team.row_in(i64(blockIdx.x)) * row.shape.count;
    const typename Row::Slices share{row.shape, row.first, row.shape.count};
    #pragma unroll
    for (int item = 0; item < Plan::items; ++item) {
      if (share.has(item)) kg::store<Mode>(own, strides.row, share.slice(item), sums[item]);
    }
  }
};

}  // namespace kg
