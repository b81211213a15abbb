// kgen:9c1a13a30f589902 (a checksum: kgen build will not overwrite edits without --force)
// Copies from global to shared memory that a thread starts now and waits for later (cp.async).
#pragma once

#include "shared.cuh"

namespace kg {

// One thread's copies. Others see what has arrived only after its `wait` and then a barrier.
#ifndef KG_HOST_SHIM
struct AsyncCopies {
  // Both addresses are aligned to Bytes: 4, 8 or 16. Unless `exists`, nothing is read, and zeros
  // arrive.
  template <int Bytes = 16>
  KG_DEVICE void start(void* shared, const void* global, bool exists = true) {
    const u32 to = shared_address(shared), read = exists ? Bytes : 0;
    if constexpr (Bytes == 16) {
      asm volatile("cp.async.cg.shared.global.L2::128B [%0], [%1], 16, %2;"
                   :
                   : "r"(to), "l"(global), "r"(read));
    } else {
      asm volatile("cp.async.ca.shared.global [%0], [%1], %2, %3;"
                   :
                   : "r"(to), "l"(global), "n"(Bytes), "r"(read));
    }
  }

  // Makes a group of the copies started since the last one, even if there are none.
  KG_DEVICE void commit() { asm volatile("cp.async.commit_group;"); }

  // Waits for all but the latest Pending groups.
  template <int Pending>
  KG_DEVICE void wait() {
    asm volatile("cp.async.wait_group %0;" ::"n"(Pending) : "memory");
  }
};
#else
// Spoils the target at once and copies as late as it may, so that a missing wait or barrier shows.
struct AsyncCopies {
  struct Copy {
    void* to;
    const void* from;
    int bytes, group;
  };
  static constexpr int capacity = 512;

  Copy queue[capacity];
  int started = 0, finished = 0, groups = 0;

  template <int Bytes = 16>
  KG_DEVICE void start(void* shared, const void* global, bool exists = true) {
    if (!exists) global = nullptr;
    const u64 addresses = reinterpret_cast<u64>(shared) | reinterpret_cast<u64>(global);
    kg_host::require(addresses % Bytes == 0, "an asynchronous copy is misaligned");
    kg_host::require(started - finished < capacity, "too many copies are in flight");
    memset(shared, 0xff, Bytes);
    queue[started++ % capacity] = {shared, global, Bytes, groups};
  }

  KG_DEVICE void commit() { ++groups; }

  template <int Pending>
  KG_DEVICE void wait() {
    for (; finished < started && queue[finished % capacity].group < groups - Pending; ++finished) {
      const Copy& copy = queue[finished % capacity];
      copy.from ? memcpy(copy.to, copy.from, copy.bytes) : memset(copy.to, 0, copy.bytes);
    }
  }
};
#endif

}  // namespace kg
