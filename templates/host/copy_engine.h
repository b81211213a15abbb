// The twin of sm_90's copy engine: boxes of a tensor, to and from swizzled shared memory.
#pragma once

#include <string.h>

#include "block.h"

namespace kg_host::copy_engine {

// What the cpu back end puts in a kg::TensorMap. Dimensions go from the fastest to the slowest.
struct Map {
  char* address;
  Word extents[5];
  Word strides[4];  // in bytes, from the second dimension on
  unsigned short box[5];
  short unused_corners[6];
  unsigned char unused_steps[5];
  unsigned char rank, element_bytes, swizzle, rounds;
};

// To nearest even, and NaN stays NaN.
static void round_to_tf32(unsigned* chunk) {
  for (unsigned* bits = chunk; bits < chunk + 4; ++bits) {
    const bool is_nan = (*bits & 0x7fffffff) > 0x7f800000;
    *bits = (is_nan ? ~0u >> 1 : *bits + 0xfff + (*bits >> 13 & 1)) & ~0x1fffu;
  }
}

struct Copy {
  Map map;
  Size box;  // its place in dynamic shared memory
  int at[5];
  unsigned thread, group;

  Size bytes() const {
    Size count = map.element_bytes;
    for (int axis = 0; axis < map.rank; ++axis) count *= map.box[axis];
    return count;
  }

  // Null if the box's row lies outside the tensor.
  char* row_start(Size row) const {
    char* start = map.address;
    for (int axis = 1; axis < map.rank; ++axis) {
      const long long position = at[axis] + (long long)(row % map.box[axis]);
      if (Word(position) >= map.extents[axis]) return nullptr;
      start += position * map.strides[axis - 1];
      row /= map.box[axis];
    }
    return start;
  }

  void run(bool is_load) const {
    const long long width = map.box[0] * map.element_bytes;
    const long long first = (long long)at[0] * map.element_bytes;
    const long long end = map.extents[0] * map.element_bytes;
    for (Size row = 0, rows = bytes() / width; row < rows; ++row) {
      char* const start = row_start(row);
      for (long long byte = 0; byte < width; byte += 16) {
        char* const chunk = dynamic_shared + swizzled(box + row * width + byte, map.swizzle);
        const long long left = start && first + byte >= 0 ? end - (first + byte) : 0;
        if (is_load) memset(chunk, 0, 16);
        if (left <= 0) continue;
        char* const there = start + first + byte;
        memcpy(is_load ? chunk : there, is_load ? there : chunk, left < 16 ? left : 16);
        if (is_load && map.rounds) round_to_tf32(reinterpret_cast<unsigned*>(chunk));
      }
    }
  }
};

constexpr unsigned kMaxStores = 256;
static Copy stores[kMaxStores];
static unsigned store_count;
static unsigned groups[kMaxThreads];  // only differences matter, so they are never reset

static Copy describe(const void* map, const void* box, const int* at, int rank) {
  Copy copy{};
  memcpy(&copy.map, map, sizeof copy.map);
  memcpy(copy.at, at, rank * sizeof *at);
  copy.box = static_cast<const char*>(box) - dynamic_shared;
  copy.thread = current_thread();
  copy.group = groups[copy.thread];
  const Size swizzle = copy.map.swizzle;
  if (rank != copy.map.rank) fault("a copy has another rank than its tensor map");
  if (copy.box % (swizzle ? 8 * swizzle : 128)) fault("a copy's box is misaligned");
  if (at[0] * copy.map.element_bytes % 16) fault("a copy's first coordinate is not on 16 bytes");
  if (!is_in_dynamic_shared(copy.box, copy.bytes())) fault("a copy's box leaves shared memory");
  if (swizzle && copy.map.box[0] * copy.map.element_bytes != swizzle) {
    fault("a box's rows are not as wide as its swizzle");
  }
  return copy;
}

static int load_box(const void* map, void* box, const int* at, int rank) {
  const Copy copy = describe(map, box, at, rank);
  copy.run(true);
  return copy.bytes();
}

static void store_box(const void* map, const void* box, const int* at, int rank) {
  if (store_count == kMaxStores) fault("too many stores have not been waited for");
  for (int axis = 0; axis < rank; ++axis) {
    if (at[axis] < 0) fault("a store starts before its tensor");
  }
  stores[store_count++] = describe(map, box, at, rank);
}

static void commit_stores() { ++groups[current_thread()]; }

static void wait_for_stores(unsigned pending) {
  const unsigned thread = current_thread();
  unsigned kept = 0;
  for (unsigned number = 0; number < store_count; ++number) {
    const Copy& store = stores[number];
    if (store.thread == thread && groups[thread] - store.group > pending) {
      store.run(false);
    } else {
      stores[kept++] = store;
    }
  }
  store_count = kept;
}

// Returns whether the block left any store unfinished.
static bool forget_stores() {
  const bool had_any = store_count;
  store_count = 0;
  return had_any;
}

}  // namespace kg_host::copy_engine
