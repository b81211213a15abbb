// kgen:9c4ce4a66f46fbeb (a checksum: kgen build will not overwrite edits without --force)
// Rows that are no whole vectors themselves, but whose neighbours make some together. Those move
// between global and shared memory, and each thread then has its single elements from there.
#pragma once

#include "row_operands.cuh"

namespace kg {

// A warp's short rows lie end to end, and start at an aligned address.
template <typename T, typename Plan>
struct WarpRun {
  static constexpr int vec = 16 / sizeof(T), packs = (Plan::items + vec - 1) / vec;

  int count;  // of elements in the rows that exist
  int own;    // where this thread's row starts among them

  KG_DEVICE static T* buffer() {
    __shared__ Pack<T, vec> buffers[Plan::threads / 32][32 * packs];
    return reinterpret_cast<T*>(buffers[threadIdx.x / 32]);
  }

  KG_DEVICE void copy(T* to, const T* from) const {
    const int lane = threadIdx.x % 32, whole = count / vec;
    Pack<T, vec> moved[packs] = {};
    #pragma unroll
    for (int pack = 0; pack < packs; ++pack) {
      if (pack * 32 + lane < whole) moved[pack] = load<vec>(from + (pack * 32 + lane) * vec);
    }
    #pragma unroll
    for (int pack = 0; pack < packs; ++pack) {
      if (pack * 32 + lane >= whole) continue;
      reinterpret_cast<Pack<T, vec>*>(to)[pack * 32 + lane] = moved[pack];
    }
    if (whole * vec + lane < count) to[whole * vec + lane] = read(from + whole * vec + lane);
  }
};

template <typename T, typename Plan, typename Index>
struct RunInput : RowInput<Access::flat, T, Plan, 1, Index> {
  WarpRun<T, Plan> run;  // which `start` is that of

  template <typename Share>
  KG_DEVICE void fetch(const Share& share) {
    if (this->is_held) return;
    __syncwarp();
    run.copy(run.buffer(), this->start);
    __syncwarp();
    RowInput<Access::flat, T, Plan, 1, Index>::fetch_from(run.buffer() + run.own, {{1}}, share);
  }
};

template <typename T, typename Plan, typename Index>
struct RunOutput {
  static constexpr bool turns = false, is_staged = true;

  T* start;
  WarpRun<T, Plan> run;
  T values[Plan::items] = {};

  KG_DEVICE T& operator[](const Element<1, Index>& at) { return values[at.item]; }

  template <typename Share>
  KG_DEVICE void close(const Share& share) const {
    __syncwarp();
    #pragma unroll
    for (int item = 0; item < Plan::items; ++item) {
      if (share.has(item)) *share.element(item, run.buffer() + run.own, {{1}}) = values[item];
    }
    __syncwarp();
    run.copy(start, run.buffer());
  }

  template <typename Share>
  KG_DEVICE void fetch(const Share&) const {}
  template <typename Share>
  KG_DEVICE void flush(const Share&, int) const {}
  KG_DEVICE void hold() const {}
};

// A block's columns lie side by side, one for each thread, and make whole aligned vectors.
template <typename T, typename Plan, typename Index>
struct BandInput : RowInput<Access::gathered, T, Plan, 1, Index> {
  static constexpr bool is_staged = true;
  static constexpr int vec = 16 / sizeof(T), across = Plan::threads / vec;

  int columns;  // that exist; `start` is the first of them

  template <typename Share>
  KG_DEVICE void fetch(const Share& share) {
    constexpr int packs = (Plan::items + vec - 1) / vec;
    __shared__ Pack<T, vec> band[packs][Plan::threads];
    const int line = threadIdx.x / across, column = threadIdx.x % across * vec;
    const i64 step = this->strides.step();
    const T* first = this->start + (share.first + line) * step + column;
    Pack<T, vec> moved[packs] = {};
    #pragma unroll
    for (int pack = 0; pack < packs; ++pack) {
      const bool exists = column < columns && line + pack * vec < share.shape.count - share.first;
      if (exists) moved[pack] = load<vec>(first + pack * vec * step);
    }
    __syncthreads();
    #pragma unroll
    for (int pack = 0; pack < packs; ++pack) band[pack][threadIdx.x] = moved[pack];
    __syncthreads();
    const T* own = reinterpret_cast<const T*>(band) + threadIdx.x;
    #pragma unroll
    for (int item = 0; item < Plan::items; ++item) {
      this->packs[item] = load<1>(own + item * Plan::threads);
    }
  }
};

template <typename T, typename Row>
KG_DEVICE auto run_of(const Row& row) {
  const int seat = row.team.seat(), length = int(row.shape.count);
  const auto left = greater<typename Row::Index>(row.rows - (row.number - seat), 0);
  const int rows = int(lesser<typename Row::Index>(left, row.team.seats));
  return WarpRun<T, typename Row::Plan>{rows * length, seat * length};
}

template <typename T, typename Row>
KG_DEVICE T* start_of_run(const Row& row, T* tensor) {
  return tensor + lesser(row.number - row.team.seat(), row.rows) * row.shape.count;
}

template <typename T, typename Row, typename Steps>
KG_DEVICE auto staged_input(const Row& row, const T* tensor, const Steps& strides) {
  using Plan = typename Row::Plan;
  using Index = typename Row::Index;
  if constexpr (Plan::lie == Lie::across) {
    const int columns = int(lesser<Index>(row.rows - (row.number - threadIdx.x), Plan::threads));
    const T* start = tensor + row.offset(strides) - lesser<int>(threadIdx.x, columns - 1);
    return BandInput<T, Plan, Index>{{start, strides.row}, columns};
  } else {
    return RunInput<T, Plan, Index>{{start_of_run(row, tensor), strides.row}, run_of<T>(row)};
  }
}

}  // namespace kg
