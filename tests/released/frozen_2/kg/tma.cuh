// kgen:e82b557488c85f8b (a checksum: kgen build will not overwrite edits without --force)
// The copy engine of sm_90, which moves boxes of a tensor to and from shared memory.
//
// One thread starts a copy. Coordinates go from the fastest dimension to the slowest, and may lie
// outside the tensor: loads give zeros there, and stores skip it. The first is on 16 bytes.
#pragma once

#include "pipeline.cuh"

namespace kg {

// Made by the host, and passed as a `const __grid_constant__` parameter.
struct alignas(64) TensorMap {
  u64 opaque[16];
};

namespace tma {

#ifdef KG_HOST_SHIM
// Loads land at once. Stores read shared memory only when they are waited for.
template <typename... Coordinates>
void load(const TensorMap& map, void* box, Barrier& landed, Coordinates... coordinates) {
  const int at[] = {int(coordinates)...};
  landed.receive(kg_host::runtime->hopper->load_box(&map, box, at, sizeof...(coordinates)));
}

template <int Blocks, typename... Coordinates>
void multicast(const TensorMap& map, void* box, Barrier& landed, Coordinates... coordinates) {
  load(map, box, landed, coordinates...);
}

template <typename... Coordinates>
void store(const TensorMap& map, const void* box, Coordinates... coordinates) {
  const int at[] = {int(coordinates)...};
  kg_host::runtime->hopper->store_box(&map, box, at, sizeof...(coordinates));
}

inline void commit_stores() { kg_host::runtime->hopper->commit_stores(); }

template <int Pending>
void wait_for_stores() {
  kg_host::runtime->hopper->wait_for_stores(Pending);
}

inline void prefetch(const TensorMap&) {}
#else
// `copy` is given the instruction's rank and its coordinates' operands, which follow four others.
#define KG_TMA_BY_RANK(copy)                                                   \
  constexpr int rank = sizeof...(coordinates);                                 \
  const int at[5] = {int(coordinates)...};                                     \
  if constexpr (rank == 1) copy("1d", "{%4}");                                 \
  if constexpr (rank == 2) copy("2d", "{%4, %5}");                             \
  if constexpr (rank == 3) copy("3d", "{%4, %5, %6}");                         \
  if constexpr (rank == 4) copy("4d", "{%4, %5, %6, %7}");                     \
  if constexpr (rank == 5) copy("5d", "{%4, %5, %6, %7, %8}")
#define KG_TMA_OPERANDS(barrier, blocks)                                                      \
  "l"(&map), "r"(shared_address(box)), "r"(barrier), "h"(u16((1 << blocks) - 1)), "r"(at[0]), \
      "r"(at[1]), "r"(at[2]), "r"(at[3]), "r"(at[4])

// The whole box's bytes count towards `landed`.
template <typename... Coordinates>
KG_DEVICE void load(const TensorMap& map, void* box, Barrier& landed, Coordinates... coordinates) {
#define KG_TMA_LOAD(rank, where)                                                                 \
  asm volatile("cp.async.bulk.tensor." rank ".shared::cluster.global.mbarrier::complete_tx::bytes" \
               " [%1], [%0, " where "], [%2];" ::KG_TMA_OPERANDS(landed.address(), 1)            \
               : "memory")
  KG_TMA_BY_RANK(KG_TMA_LOAD);
}

// To the same place, and counted at the same barrier, in every block of the cluster.
template <int Blocks, typename... Coordinates>
KG_DEVICE void multicast(const TensorMap& map, void* box, Barrier& landed,
                         Coordinates... coordinates) {
#define KG_TMA_MULTICAST(rank, where)                                                            \
  asm volatile("cp.async.bulk.tensor." rank ".shared::cluster.global.mbarrier::complete_tx::bytes" \
               ".multicast::cluster [%1], [%0, " where "], [%2], %3;"                            \
               ::KG_TMA_OPERANDS(landed.address(), Blocks)                                       \
               : "memory")
  if constexpr (Blocks == 1) {
    load(map, box, landed, coordinates...);
  } else {
    KG_TMA_BY_RANK(KG_TMA_MULTICAST);
  }
}

// The box's writers have called `publish_shared` and met this thread at a barrier.
template <typename... Coordinates>
KG_DEVICE void store(const TensorMap& map, const void* box, Coordinates... coordinates) {
#define KG_TMA_STORE(rank, where)                                           \
  asm volatile("cp.async.bulk.tensor." rank ".global.shared::cta.bulk_group" \
               " [%0, " where "], [%1];" ::KG_TMA_OPERANDS(0, 1)            \
               : "memory")
  KG_TMA_BY_RANK(KG_TMA_STORE);
}

#undef KG_TMA_BY_RANK
#undef KG_TMA_OPERANDS
#undef KG_TMA_LOAD
#undef KG_TMA_MULTICAST
#undef KG_TMA_STORE

// This thread's stores since its last commit become a group.
KG_DEVICE void commit_stores() { asm volatile("cp.async.bulk.commit_group;" ::: "memory"); }

// Until all but the last `Pending` groups have read their boxes. A thread waits for every group
// before it returns.
template <int Pending>
KG_DEVICE void wait_for_stores() {
  asm volatile("cp.async.bulk.wait_group.read %0;" ::"n"(Pending) : "memory");
}

KG_DEVICE void prefetch(const TensorMap& map) {
  asm volatile("prefetch.tensormap [%0];" ::"l"(&map) : "memory");
}
#endif

// A tile that the blocks of a cluster share is multicast in parts, one by each block. On the CPU a
// block runs alone, and so loads them all.
template <int Blocks, typename Load>
KG_DEVICE void load_own_part(Load load_part) {
#ifdef KG_HOST_SHIM
  for (int part = 0; part < Blocks; ++part) load_part(part);
#else
  load_part(int(blockIdx.x % Blocks));
#endif
}

}  // namespace tma
}  // namespace kg
