// The running block's state, and the ways in which one of its threads waits for the others.
#pragma once

#include <stdarg.h>
#include <stdio.h>

#include "abi.h"
#include "fiber.h"

namespace kg_host {
namespace {

constexpr unsigned kMaxThreads = 1024;
constexpr unsigned kNamedBarriers = 16;
constexpr Size kMaxDynamicBytes = 227 << 10;
constexpr Size kDynamicMargin = 1024;  // watched for writes past the end

// absent: not started, or returned
enum class State { absent, ready, at_barrier, in_warp_op, watching };

struct Fiber {
  Context context;
  char* stack;
};

// Written only for a thread that waits.
struct Thread {
  State state;
  Fiber* fiber;
  Place place;
  WarpOp op;
  unsigned mask;
  unsigned source_lane;
  Word given;
  Exchanged received;
  WarpWork work;
  const unsigned* watched;
};

struct NamedBarrier {
  unsigned expected, arrived, round;
};

Launch grid;
char* message;
bool has_faulted;

Context scheduler;
Fiber* running;  // null while the scheduler runs
Thread threads[kMaxThreads];
unsigned suspended;  // how many threads are part-way through
unsigned watchers;
NamedBarrier named_barriers[kNamedBarriers];
alignas(1024) char dynamic_shared[kMaxDynamicBytes + kDynamicMargin];

__attribute__((format(printf, 1, 2))) bool fail(const char* format, ...) {
  va_list values;
  va_start(values, format);
  vsnprintf(message, kMessageBytes, format, values);
  va_end(values);
  return false;
}

unsigned current_thread() { return *grid.thread_index; }

bool is_in_dynamic_shared(Size offset, Size bytes) {
  return offset < Size(grid.dynamic_bytes) && offset + bytes <= Size(grid.dynamic_bytes);
}

Exchanged wait(State state, Place place, Word given) {
  Thread& self = threads[*grid.thread_index];
  self.state = state;
  self.place = place;
  self.given = given;
  self.fiber = running;
  ++suspended;
  switch_context(running->context, scheduler);
  return self.received;
}

int barrier(Place place, bool predicate) { return wait(State::at_barrier, place, predicate).value; }

Exchanged exchange(Place place, WarpOp op, unsigned mask, Word value, unsigned source_lane) {
  Thread& self = threads[*grid.thread_index];
  self.op = op;
  self.mask = mask;
  self.source_lane = source_lane % kWarpSize;
  return wait(State::in_warp_op, place, value);
}

void together(Place place, void* brought, WarpWork work) {
  threads[*grid.thread_index].work = work;
  exchange(place, WarpOp::together, ~0u, Word(brought), 0);
}

void watch(Place place, const unsigned* word, unsigned mask, unsigned seen) {
  if ((*word & mask) != seen) return;
  Thread& self = threads[*grid.thread_index];
  self.watched = word;
  self.mask = mask;
  ++watchers;
  wait(State::watching, place, seen);
  --watchers;
}

void fault(const char* problem) {
  if (!has_faulted) {
    fail("thread %u of block %u: %s", *grid.thread_index, *grid.block_index, problem);
  }
  has_faulted = true;
  if (running) switch_context(running->context, scheduler);
}

void named_barrier(Place place, unsigned name, unsigned count, bool waits) {
  if (name >= kNamedBarriers || count % kWarpSize) fault("no such named barrier");
  exchange(place, WarpOp::sync, ~0u, 0, 0);  // warps arrive whole
  NamedBarrier& named = named_barriers[name];
  if (named.arrived && named.expected != count) fault("threads disagree on a barrier's count");
  named.expected = count;
  const unsigned round = named.round;
  if (++named.arrived == count) named = {0, 0, round + 1};
  if (waits) watch(place, &named.round, ~0u, round);
}

// Where a byte of shared memory goes under a swizzle of 32, 64 or 128 bytes, or of 0 for none.
Size swizzled(Size offset, Size width) {
  return width ? offset ^ (offset >> 3 & (width - 16)) : offset;
}

}  // namespace
}  // namespace kg_host
