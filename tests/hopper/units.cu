// One block that uses each of Hopper's units in the plainest way.
#include "kg/tma.cuh"
#include "kg/wgmma.cuh"

using namespace kg;

enum { by_rows, by_columns, in_registers };

template <typename T, int Edge, int Depth, int Form>
using Operand = conditional_t<Form == by_columns, SwizzledTile<T, Depth, Edge>,
                              SwizzledTile<T, Edge, Depth>>;

template <typename Tile>
__device__ void load_tile(const TensorMap& map, Tile& tile, Barrier& landed) {
  for (int panel = 0; panel < Tile::panels; ++panel) {
    tma::load(map, tile.panel(panel), landed, panel * Tile::panel_columns, 0);
  }
}

template <int Form, typename Tile>
__device__ auto step_of(Tile& tile, int first, int step) {
  using T = typename Tile::Element;
  if constexpr (Form == by_rows) {
    return wgmma::by_rows(tile, first, step);
  } else if constexpr (Form == by_columns) {
    return wgmma::by_columns(tile, first, step);
  } else {
    wgmma::Fragment<T> fragment;
    for (int word = 0; word < 4; ++word) {
      const int column = (step * 32 + word / 2 * 16 + threadIdx.x % 4 * 4) / sizeof(T);
      const T* pair = tile.at(first + wgmma::row_of(2 * word), column);
      fragment.words[word] = *reinterpret_cast<const u32*>(pair);
    }
    return fragment;
  }
}

// c[128, N] = a[128, Depth] * b[N, Depth], by two warpgroups.
template <typename A, int N, int Depth, int FormA, int FormB>
__global__ void product(const __grid_constant__ TensorMap a_map,
                        const __grid_constant__ TensorMap b_map, wgmma::sum_t<A>* c) {
  struct Shared {
    Operand<A, 128, Depth, FormA> a;
    Operand<wgmma::partner_t<A>, N, Depth, FormB> b;
    Barrier landed;
  };
  Shared& shared = *dynamic_shared<Shared>();
  if (threadIdx.x == 0) shared.landed.init(1);
  share_barriers();
  if (threadIdx.x == 0) {
    shared.landed.arrive_expecting(shared.a.bytes + shared.b.bytes);
    load_tile(a_map, shared.a, shared.landed);
    load_tile(b_map, shared.b, shared.landed);
  }
  shared.landed.wait(0);
  const int first = warpgroup::index() * 64;
  wgmma::sum_t<A> sums[N / 2];
  #pragma unroll
  for (int step = 0; step < Depth / wgmma::depth<A>; ++step) {
    const auto left = step_of<FormA>(shared.a, first, step);
    wgmma::begin(sums);
    wgmma::multiply(sums, left, step_of<FormB>(shared.b, 0, step), step > 0);
    wgmma::commit();
    wgmma::wait<0>(sums);
  }
  #pragma unroll
  for (int sum = 0; sum < N / 2; ++sum) {
    c[(first + wgmma::row_of(sum)) * N + wgmma::column_of(sum)] = sums[sum];
  }
}

// Stores 256 * row + column, for 64 rows, from row 3 and column 8 of the tensor.
template <int Columns>
__global__ void numbered(const __grid_constant__ TensorMap map) {
  using Tile = SwizzledTile<u16, 64, Columns>;
  Tile& tile = *dynamic_shared<Tile>();
  for (int first = 0; first < Columns; first += 16) {
    u32 words[4];
    for (int word = 0; word < 4; ++word) {
      const u32 number = 256 * wgmma::row_of(2 * word) + first + wgmma::column_of(2 * word);
      words[word] = number | (number + 1) << 16;
    }
    const int lane = threadIdx.x % 32;
    store_matrices(tile.at(threadIdx.x / 32 * 16 + lane % 16, first + lane / 16 * 8), words);
  }
  publish_shared();
  barrier_sync(1, warpgroup::threads);
  if (threadIdx.x == 0) {
    for (int panel = 0; panel < Tile::panels; ++panel) {
      tma::store(map, tile.panel(panel), 8 + panel * Tile::panel_columns, 3);
    }
    tma::commit_stores();
    tma::wait_for_stores<0>();
  }
}

enum { deadlock, unbegun, unfinished, uneven_barrier, overrun };

template <int Mistake>
__global__ void mistaken() {
  auto& tile = *dynamic_shared<SwizzledTile<f16, 64, 16>>();
  float sums[8];
  if constexpr (Mistake == deadlock) {
    Barrier& barrier = *dynamic_shared<Barrier>();
    if (threadIdx.x == 0) barrier.init(129);
    share_barriers();
    barrier.arrive();
    barrier.wait(0);
  } else if constexpr (Mistake == uneven_barrier) {
    barrier_sync(1, threadIdx.x < 64 ? 128 : 96);
  } else if constexpr (Mistake == overrun) {
    dynamic_shared()[tile.bytes + threadIdx.x] = 1;
  } else {
    if (Mistake != unbegun) wgmma::begin(sums);
    wgmma::multiply(sums, wgmma::by_rows(tile, 0, 0), wgmma::by_rows(tile, 0, 0), false);
    wgmma::commit();
    wgmma::wait<1>(sums);
  }
}
