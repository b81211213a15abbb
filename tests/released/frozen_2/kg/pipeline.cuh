// kgen:b4be67fd0d4e3781 (a checksum: kgen build will not overwrite edits without --force)
// Barriers in shared memory that count arrivals and bytes, and a ring of stages guarded by them.
// They need sm_90.
#pragma once

#include "shared.cuh"

namespace kg {

// A phase ends when all its arrivals and all the bytes that they announced have come.
#ifndef KG_HOST_SHIM
class Barrier {
 public:
  KG_DEVICE void init(u32 arrivals) {
    asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(address()), "r"(arrivals)
                 : "memory");
  }

  KG_DEVICE void arrive() {
    asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(address()) : "memory");
  }

  KG_DEVICE void arrive_expecting(u32 bytes) {
    asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;"
                 :
                 : "r"(address()), "r"(bytes)
                 : "memory");
  }

  // At the same barrier in one of the cluster's blocks.
  KG_DEVICE void arrive_in(u32 block) {
    asm volatile(
        "{ .reg .b32 remote;\n"
        "  mapa.shared::cluster.u32 remote, %0, %1;\n"
        "  mbarrier.arrive.shared::cluster.b64 _, [remote]; }"
        :
        : "r"(address()), "r"(block)
        : "memory");
  }

  // Arrives once this thread's `AsyncCopies` have landed, and does not wait for that.
  template <typename Copies>
  KG_DEVICE void arrive_after(Copies&) {
    asm volatile("cp.async.mbarrier.arrive.noinc.shared::cta.b64 [%0];" ::"r"(address())
                 : "memory");
  }

  // Until a phase of this parity has ended. A new barrier has just ended an odd one.
  KG_DEVICE void wait(u32 parity) {
    asm volatile(
        "{ .reg .pred done;\n"
        "again:\n"
        "  mbarrier.try_wait.parity.shared::cta.b64 done, [%0], %1;\n"
        "  @!done bra again; }"
        :
        : "r"(address()), "r"(parity)
        : "memory");
  }

  KG_DEVICE u32 address() const { return shared_address(this); }

 private:
  u64 state;
};

// Every thread calls this between `init` and any use. A block of a cluster must not return while
// others may still arrive at its barriers.
template <int Blocks = 1>
KG_DEVICE void share_barriers() {
  asm volatile("fence.mbarrier_init.release.cluster;" ::: "memory");
  __syncthreads();
  if constexpr (Blocks > 1) {
    asm volatile("barrier.cluster.arrive.relaxed;\nbarrier.cluster.wait;" ::: "memory");
  }
}
#else
// The blocks of a cluster run one at a time here, so each plays its neighbours' parts for itself.
class alignas(8) Barrier {
 public:
  void init(u32 arrivals) { state = arrivals * (per_arrival + 1), bytes = 0; }

  void arrive() { arrive_expecting(0); }

  void arrive_expecting(u32 more) {
    kg_host::require(pending() > 0 && pending() <= expected(),
                     "an arrival at a barrier that expects none, or was never set up");
    --state;
    receive(-i32(more));
  }

  void arrive_in(u32) { arrive(); }

  template <typename Copies>
  void arrive_after(Copies& copies) {
    copies.commit();
    copies.template wait<0>();
    arrive();
  }

  void wait(u32 parity, kg_host::Place place = kg_host::caller()) {
    kg_host::runtime->watch(place, &state, phase_bit, parity ? phase_bit : 0);
  }

  void receive(i32 landed) {
    bytes -= landed;
    if (pending() == 0 && bytes == 0) state = (state ^ phase_bit) + expected();
  }

 private:
  static constexpr u32 per_arrival = 1u << 15, phase_bit = 1u << 31;

  u32 pending() const { return state % per_arrival; }
  u32 expected() const { return state / per_arrival % per_arrival; }

  u32 state;
  i32 bytes;
};

template <int Blocks = 1>
void share_barriers() {
  __syncthreads();
}
#endif

// A thread's place in a ring of stages.
template <int Stages>
struct Turn {
  u32 stage = 0, lap = 0;  // only the lap's parity is kept

  KG_DEVICE void advance() {
    if (++stage == Stages) stage = 0, lap ^= 1;
  }

  KG_DEVICE void skip(u32 turns) {
    stage += turns;
    lap ^= stage / Stages & 1;
    stage %= Stages;
  }
};

// Producers fill the stages in turn, and consumers empty them in the same order.
template <int Stages>
struct Pipeline {
  Barrier full[Stages], empty[Stages];

  // By one thread: how many arrivals fill a stage, and how many releases empty it.
  KG_DEVICE void init(u32 producers, u32 consumers) {
    #pragma unroll
    for (int stage = 0; stage < Stages; ++stage) {
      full[stage].init(producers);
      empty[stage].init(consumers);
    }
  }

  // Waits until the stage may be written, and returns the barrier to arrive at when it has been.
  KG_DEVICE Barrier& acquire(Turn<Stages> turn) {
    empty[turn.stage].wait(turn.lap ^ 1);
    return full[turn.stage];
  }

  KG_DEVICE void wait(Turn<Stages> turn) { full[turn.stage].wait(turn.lap); }

  // By a whole warp, which counts as one consumer in each block of the cluster.
  template <int Blocks = 1>
  KG_DEVICE void release(Turn<Stages> turn) {
    const u32 lane = threadIdx.x % 32;
    if constexpr (Blocks == 1) {
      if (lane == 0) empty[turn.stage].arrive();
    } else {
      if (lane < Blocks) empty[turn.stage].arrive_in(lane);
    }
  }
};

}  // namespace kg
