// Runs a grid on one host thread, a block at a time.
//
// A fiber calls the kernel for one thread after another until one of them has to wait. That thread
// keeps the fiber, and a new one takes over the rest, so a kernel with no barrier needs only one.
// Each warp runs as far ahead of the next as it may, which is what exposes a missing barrier.

#if defined(__APPLE__) && defined(KG_HOST_UCONTEXT)
#define _XOPEN_SOURCE 700
#define _DARWIN_C_SOURCE
#endif

#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

#include "abi.h"
#include "block.h"
#include "copy_engine.h"
#include "fiber.h"
#include "shared_memory.h"
#include "tensor_cores.h"

namespace kg_host {
namespace {

constexpr long long kMaxBlocks = 0x7fffffff;
constexpr Size kMaxArgumentBytes = 32764;
constexpr Size kStackBytes = 576 << 10;  // CUDA allows 512 KB of locals; unused pages cost nothing
constexpr Size kGuardBytes = 64 << 10;

pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;  // guards all that follows, and block.h
alignas(128) char arguments[kMaxArgumentBytes];
unsigned char poison;

Fiber fibers[kMaxThreads];
unsigned started;  // how many of the block's threads have begun
bool has_moved;    // whether a thread has run since the scheduler last went round

unsigned in_order(unsigned position, unsigned count) {
  return grid.reverse ? count - 1 - position : position;
}

unsigned lanes_in(unsigned warp) {
  const unsigned left = grid.threads - warp * kWarpSize;
  return left < kWarpSize ? left : kWarpSize;
}

void run_new_threads() {
  const unsigned count = grid.threads;
  unsigned position;
  do {
    position = started++;
    const unsigned index = *grid.thread_index = in_order(position, count);
    grid.body(grid.kernel, arguments);
    if (threads[index].state != State::absent) {  // it waited, so the scheduler picks what is next
      threads[index].state = State::absent;
      break;
    }
  } while (position + 1 < count);
  switch_context(running->context, scheduler);
}

bool start_fiber() {
  Fiber& fiber = fibers[started];
  if (!fiber.stack) {
    void* memory = mmap(nullptr, kGuardBytes + kStackBytes, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANON | MAP_NORESERVE, -1, 0);
    if (memory == MAP_FAILED) return fail("no memory is left for the threads' stacks");
    mprotect(memory, kGuardBytes, PROT_NONE);
    fiber.stack = static_cast<char*>(memory) + kGuardBytes;
  }
  const Size stagger = started % 64 * 320;  // or every stack's top falls in the same cache sets
  prepare(fiber.context, fiber.stack, kStackBytes - stagger, run_new_threads);
  running = &fiber;
  has_moved = true;
  switch_context(scheduler, fiber.context);
  running = nullptr;
  return true;
}

void resume(unsigned index) {
  --suspended;
  *grid.thread_index = index;
  running = threads[index].fiber;
  has_moved = true;
  switch_context(scheduler, running->context);
  running = nullptr;
}

bool can_resume(const Thread& thread) {
  return thread.state == State::ready ||
         (thread.state == State::watching && (*thread.watched & thread.mask) != thread.given);
}

void run_warp_work(const Thread* lanes, unsigned present) {
  if (present != ~0u) return fault("part of a warp executes an instruction that needs all of it");
  void* brought[kWarpSize];
  for (unsigned lane = 0; lane < kWarpSize; ++lane) {
    if (lanes[lane].work != lanes[0].work) return fault("a warp's lanes execute different code");
    brought[lane] = reinterpret_cast<void*>(lanes[lane].given);
  }
  lanes[0].work(brought);
}

// Completes the operation that `leader` waits in, if every live lane in its mask is there too.
bool complete_warp_op(Thread* lanes, const Thread& leader) {
  unsigned present = 0, ballot = 0;
  for (unsigned lane = 0; lane < kWarpSize; ++lane) {
    const Thread& thread = lanes[lane];
    if (!(leader.mask >> lane & 1) || thread.state == State::absent) continue;
    if (thread.state != State::in_warp_op) return false;
    if (thread.op != leader.op || thread.mask != leader.mask) return false;
    present |= 1u << lane;
    ballot |= unsigned(thread.given != 0) << lane;
  }
  if (leader.op == WarpOp::together) run_warp_work(lanes, present);
  const Word undefined = poison * 0x0101010101010101;
  for (unsigned lane = 0; lane < kWarpSize; ++lane) {
    if (!(present >> lane & 1)) continue;
    const unsigned source = lanes[lane].source_lane;
    lanes[lane].received = {present >> source & 1 ? lanes[source].given : undefined, ballot};
    lanes[lane].state = State::ready;
  }
  return present != 0;
}

// Runs the warp until each of its threads has returned or waits for something beyond it.
bool run_warp(unsigned warp) {
  const unsigned first = warp * kWarpSize, count = lanes_in(warp);
  for (bool progress = true; progress;) {
    for (unsigned position = 0; position < count; ++position) {
      const unsigned index = first + in_order(position, count);
      if (can_resume(threads[index])) {
        resume(index);
      } else if (in_order(index, grid.threads) == started && !start_fiber()) {
        return false;
      }
      if (has_faulted) return false;
      if (started == grid.threads && !suspended) return true;
    }
    progress = false;
    for (unsigned lane = 0; lane < count; ++lane) {
      const Thread& thread = threads[first + lane];
      if (thread.state != State::in_warp_op) continue;
      if (!(thread.mask >> lane & 1)) {
        return fail("thread %u of block %u is not in the mask 0x%08x that it passes at %s:%d",
                    first + lane, *grid.block_index, thread.mask, thread.place.file,
                    thread.place.line);
      }
      progress |= complete_warp_op(threads + first, thread);
      if (has_faulted) return false;
    }
  }
  return true;
}

bool fail_divergent(const Thread& one, const Thread& other) {
  const auto what = [](const Thread& thread) {
    return thread.state == State::at_barrier ? "barrier" : "warp operation";
  };
  return fail("threads of block %u diverge: thread %d waits at the %s at %s:%d, "
              "but thread %d waits at a different %s at %s:%d",
              *grid.block_index, int(&one - threads), what(one), one.place.file, one.place.line,
              int(&other - threads), what(other), other.place.file, other.place.line);
}

// Called when no thread can run. As on the device, threads that have returned are not waited for.
bool release_barrier() {
  const Thread* first = threads;
  while (first->state == State::absent) ++first;
  Word votes = 0;
  for (const Thread* thread = first; thread < threads + grid.threads; ++thread) {
    if (thread->state == State::absent) continue;
    const bool together = thread->state == first->state &&
                          (thread->state == State::at_barrier
                               ? thread->place.serial == first->place.serial
                               : thread->op == first->op && thread->mask == first->mask);
    if (!together) return fail_divergent(*first, *thread);
    votes += thread->given;
  }
  for (unsigned index = 0; index < grid.threads; ++index) {
    if (threads[index].state == State::absent) continue;
    threads[index].state = State::ready;
    threads[index].received.value = votes;
  }
  return true;
}

bool fail_deadlocked() {
  const Thread* first = threads;
  while (first->state != State::watching) ++first;
  const Thread* last = threads + grid.threads - 1;
  while (last->state == State::absent) --last;
  return fail("block %u is deadlocked: thread %d waits at %s:%d, and thread %d at %s:%d",
              *grid.block_index, int(first - threads), first->place.file, first->place.line,
              int(last - threads), last->place.file, last->place.line);
}

bool run_block() {
  const unsigned warps = (grid.threads + kWarpSize - 1) / kWarpSize;
  started = suspended = watchers = 0;
  memset(named_barriers, 0, sizeof named_barriers);
  do {
    has_moved = false;
    for (unsigned position = 0; position < warps; ++position) {
      if (!run_warp(in_order(position, warps))) return false;
      if (started == grid.threads && !suspended) return true;
    }
  } while (watchers ? has_moved || fail_deadlocked() : release_barrier());
  return false;
}

bool run_block_with_dynamic_memory() {
  memset(dynamic_shared, poison, grid.dynamic_bytes + kDynamicMargin);
  const bool has_ended = run_block();
  const bool left_stores = copy_engine::forget_stores();
  const bool left_multiplies = tensor_cores::forget_multiplies();
  if (!has_ended) return false;
  if (left_stores || left_multiplies) {
    return fail("block %u ends without waiting for its %s", *grid.block_index,
                left_stores ? "tensor stores" : "wgmma");
  }
  const char* margin = dynamic_shared + grid.dynamic_bytes;
  if (*margin == char(poison) && !memcmp(margin, margin + 1, kDynamicMargin - 1)) return true;
  return fail("block %u writes past its %lld bytes of dynamic shared memory", *grid.block_index,
              grid.dynamic_bytes);
}

bool run_grid() {
  if (grid.blocks < 1 || grid.blocks > kMaxBlocks || grid.threads < 1 ||
      grid.threads > kMaxThreads) {
    return fail("cannot launch %lld blocks of %lld threads; CUDA allows 1 to %lld of 1 to %u",
                grid.blocks, grid.threads, kMaxBlocks, kMaxThreads);
  }
  if (grid.argument_bytes > kMaxArgumentBytes) {
    return fail("the parameters take %zu bytes; CUDA allows %zu", grid.argument_bytes,
                kMaxArgumentBytes);
  }
  if (Size(grid.dynamic_bytes) > kMaxDynamicBytes) {
    return fail("a block asks for %lld bytes of dynamic shared memory; sm_90 allows %zu",
                grid.dynamic_bytes, kMaxDynamicBytes);
  }
  has_faulted = false;
  memcpy(arguments, grid.arguments, grid.argument_bytes);  // the caller's may not be aligned
  *grid.grid_size = grid.blocks;
  *grid.block_size = grid.threads;

  poison = grid.reverse ? 0xa5 : 0xff;  // 0xff is a NaN in every float type
  SharedMemory shared{grid.shared, grid.shared_bytes, poison};
  for (unsigned position = 0; position < grid.blocks; ++position) {
    if (position == 2) shared.narrow_to_written();  // by the second: the first may be a ragged edge
    shared.fill();
    *grid.block_index = in_order(position, grid.blocks);
    if (!(grid.dynamic_bytes ? run_block_with_dynamic_memory() : run_block())) {
      for (Thread& thread : threads) thread.state = State::absent;
      return false;
    }
  }
  return true;
}

void take_turn() { pthread_mutex_lock(&turn); }
void end_turn() { pthread_mutex_unlock(&turn); }

int launch(const Launch& request, char* caller_message) {
  char own_message[kMessageBytes];
  take_turn();
  grid = request;
  message = caller_message ? caller_message : own_message;
  const bool succeeded = run_grid();
  end_turn();
  if (!succeeded && !caller_message) fprintf(stderr, "kg_host_launch: %s\n", own_message);
  return !succeeded;
}

constexpr Hopper kHopper{copy_engine::load_box,           copy_engine::store_box,
                         copy_engine::commit_stores,      copy_engine::wait_for_stores,
                         tensor_cores::multiply,          tensor_cores::fence_multiplies,
                         tensor_cores::commit_multiplies, tensor_cores::wait_for_multiplies};

constexpr Runtime kRuntime{launch,   barrier, exchange,      find_shared, dynamic_shared,
                           together, watch,   named_barrier, fault,       &kHopper};

}  // namespace

KG_HOST_EXPORT const Runtime* kg_host_runtime() { return &kRuntime; }

// For around a fork, whose child would otherwise inherit a lock that nobody is left to release.
KG_HOST_EXPORT void kg_host_take_turn() { take_turn(); }
KG_HOST_EXPORT void kg_host_end_turn() { end_turn(); }

}  // namespace kg_host
