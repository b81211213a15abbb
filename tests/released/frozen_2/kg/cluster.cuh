// kgen:7b5b4953dbb408bf (a checksum: kgen build will not overwrite edits without --force)
// Blocks that run together and reach one another's shared memory, from sm_90 on.
#pragma once

#include "pack.cuh"

#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900
#define KG_HAS_CLUSTERS 1
#define KG_CLUSTER(blocks) __cluster_dims__(blocks, 1, 1)
#else
#define KG_HAS_CLUSTERS 0
#define KG_CLUSTER(blocks)
#endif

namespace kg::cluster {

// Blocks exchange words in numbered rounds. A block counts the bytes that reach it on one of two
// barriers, in turn: the cluster's own barrier would wait for all of a thread's other accesses too.
#if KG_HAS_CLUSTERS
KG_DEVICE u32 address_of(const void* shared) { return u32(__cvta_generic_to_shared(shared)); }

KG_DEVICE u32 barrier(int round) {
  __shared__ u64 barriers[2];
  return address_of(barriers + round % 2);
}

KG_DEVICE u32 in_block(u32 address, u32 block) {
  asm("mapa.shared::cluster.u32 %0, %0, %1;" : "+r"(address) : "r"(block));
  return address;
}

// Every thread calls this first, and `join` before it sends: all blocks are then ready to receive.
KG_DEVICE void start() {
  if (threadIdx.x == 0) {
    asm volatile("mbarrier.init.shared::cta.b64 [%0], 1;" ::"r"(barrier(0)) : "memory");
    asm volatile("mbarrier.init.shared::cta.b64 [%0], 1;" ::"r"(barrier(1)) : "memory");
    asm volatile("fence.mbarrier_init.release.cluster;" ::: "memory");
  }
  asm volatile("barrier.cluster.arrive.relaxed;" ::: "memory");
}

KG_DEVICE void join() { asm volatile("barrier.cluster.wait;" ::: "memory"); }

// To the same shared variable in one of the cluster's blocks.
KG_DEVICE void send(int round, u32 block, u32* place, u32 word) {
  asm volatile("st.async.shared::cluster.mbarrier::complete_tx::bytes.u32 [%0], %1, [%2];"
               :
               : "r"(in_block(address_of(place), block)), "r"(word),
                 "r"(in_block(barrier(round), block))
               : "memory");
}

// Every thread waits until its block has been sent this many bytes.
KG_DEVICE void receive(int round, u32 bytes) {
  if (threadIdx.x == 0) {
    asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;"
                 :
                 : "r"(barrier(round)), "r"(bytes)
                 : "memory");
  }
  for (u32 is_done = 0; !is_done;) {
    asm volatile(
        "{ .reg .pred done;\n"
        "  mbarrier.try_wait.parity.shared::cta.b64 done, [%1], %2;\n"
        "  selp.u32 %0, 1, 0, done; }"
        : "=r"(is_done)
        : "r"(barrier(round)), "r"(round / 2 % 2)
        : "memory");
  }
}
#else
// Never called: elsewhere, a row's first block streams the whole of it.
KG_DEVICE void start() {}
KG_DEVICE void join() {}
KG_DEVICE void send(int, u32, u32*, u32) {}
KG_DEVICE void receive(int, u32) {}
#endif

}  // namespace kg::cluster
