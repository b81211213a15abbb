// The twin of wgmma. Threads queue their multiplications, and a warp does them when it waits.
#pragma once

#include <string.h>

#include "block.h"

namespace kg_host::tensor_cores {

constexpr int kRows = 16;  // of the 64, for each warp
constexpr int kMaxColumns = 256, kMaxDepth = 32, kStepBytes = 32;
constexpr unsigned kMaxQueued = 128;

struct Multiplication {
  void* sums;
  int columns;
  MatrixOperand a, b;
  unsigned fragment[4];
  bool has_fragment, adds;
  unsigned group;
};

struct Queue {
  unsigned count, groups, pending, thread;
  bool is_fenced;
  Multiplication* entries;
};

static Queue queues[kMaxThreads];
static Multiplication entries[kMaxThreads][kMaxQueued];
static bool is_in_use;

static int bytes_of(Element element) {
  return element == Element::tf32 ? 4 : element == Element::f16 || element == Element::bf16 ? 2 : 1;
}

static float from_bits(unsigned bits) {
  float value;
  memcpy(&value, &bits, sizeof value);
  return value;
}

static float from_half(unsigned bits) {
  const unsigned wide = (bits & 0x8000) << 16 | (bits & 0x7fff) << 13;
  return (bits & 0x7c00) == 0x7c00 ? from_bits(wide | 0x7f800000) : from_bits(wide) * 0x1p112f;
}

static float decode(Element element, const void* address) {
  unsigned bits;
  memcpy(&bits, address, sizeof bits);  // what follows the element is dropped below
  switch (element) {
    case Element::f16: return from_half(bits);
    case Element::bf16: return from_bits(bits << 16);
    case Element::tf32: return from_bits(bits & ~0x1fffu);
    case Element::i8: return static_cast<signed char>(bits);
    case Element::u8: return bits & 0xff;
    case Element::e5m2: return from_half(bits << 8);
    default:
      if ((bits & 0x7f) == 0x7f) return __builtin_nanf("");
      return from_half((bits & 0x80) << 8 | (bits & 0x7f) << 7) * 256;
  }
}

// values[k][i] becomes element k of the operand's row (or column) first + i.
static void read(const MatrixOperand& operand, int first, int count, float (*values)[kMaxColumns]) {
  const auto field = [&](int bit) { return Size(operand.descriptor >> bit & 0x3fff) * 16; };
  const Size start = field(0), next_panel = field(16), next_rows = field(32);
  const Size width = 256 >> (operand.descriptor >> 62), size = bytes_of(operand.element);
  for (Size i = 0; i < Size(count); ++i) {
    const Size at = first + i;
    const Size line = operand.is_transposed ? at * size / width * next_panel + at * size % width
                                            : at / 8 * next_rows + at % 8 * width;
    for (Size k = 0; k * size < kStepBytes; ++k) {
      const Size along = operand.is_transposed ? k / 8 * next_rows + k % 8 * width : k * size;
      const Size offset = swizzled(start + line + along, width);
      if (!is_in_dynamic_shared(offset, size)) return fault("wgmma reads outside shared memory");
      values[k][i] = decode(operand.element, dynamic_shared + offset);
    }
  }
}

static void read_fragments(Queue* const* lanes, unsigned number, float (*values)[kMaxColumns]) {
  for (unsigned lane = 0; lane < kWarpSize; ++lane) {
    const Multiplication& own = lanes[lane]->entries[number];
    const int size = bytes_of(own.a.element);
    for (int word = 0; word < 4; ++word) {
      for (int byte = 0; byte < 4; byte += size) {
        const unsigned bits = own.fragment[word] >> 8 * byte;
        const int k = (word / 2 * 16 + lane % 4 * 4 + byte) / size;
        values[k][lane / 4 + word % 2 * 8] = decode(own.a.element, &bits);
      }
    }
  }
}

static void run(Queue* const* lanes, unsigned number) {
  using Four = float __attribute__((vector_size(16), may_alias));
  alignas(16) static float a[kMaxDepth][kMaxColumns], b[kMaxDepth][kMaxColumns];
  alignas(16) static float product[kRows][kMaxColumns];
  const Multiplication& first = lanes[0]->entries[number];
  if (first.has_fragment) {
    read_fragments(lanes, number, a);
  } else {
    read(first.a, lanes[0]->thread / kWarpSize % 4 * kRows, kRows, a);
  }
  read(first.b, 0, first.columns, b);
  const int depth = kStepBytes / bytes_of(first.a.element);
  for (int row = 0; row < kRows; ++row) {
    for (int column = 0; column < first.columns; column += 8) {
      Four low = {}, high = {};
      for (int k = 0; k < depth; ++k) {
        low += a[k][row] * *reinterpret_cast<Four*>(&b[k][column]);
        high += a[k][row] * *reinterpret_cast<Four*>(&b[k][column + 4]);
      }
      *reinterpret_cast<Four*>(&product[row][column]) = low;
      *reinterpret_cast<Four*>(&product[row][column + 4]) = high;
    }
  }
  // A step's sum of 8-bit integers is below 2^24, and so exact as a float.
  const bool is_integer = first.b.element == Element::i8;
  for (unsigned lane = 0; lane < kWarpSize; ++lane) {
    const Multiplication& own = lanes[lane]->entries[number];
    if (own.a.descriptor != first.a.descriptor || own.b.descriptor != first.b.descriptor) {
      return fault("the lanes of a warp give wgmma different matrices");
    }
    for (int sum = 0; sum < first.columns / 2; ++sum) {
      const float term = product[lane / 4 + (sum & 2) * 4][sum / 4 * 8 + lane % 4 * 2 + sum % 2];
      if (is_integer) {
        unsigned& total = static_cast<unsigned*>(own.sums)[sum];
        total = (own.adds ? total : 0) + int(term);
      } else {
        float& total = static_cast<float*>(own.sums)[sum];
        total = (own.adds ? total : 0) + term;
      }
    }
  }
}

static void finish_groups(void* const* brought) {
  const auto lanes = reinterpret_cast<Queue* const*>(brought);
  const Queue& first = *lanes[0];
  for (unsigned lane = 0; lane < kWarpSize; ++lane) {
    if (lanes[lane]->count != first.count) return fault("only part of a warp starts a wgmma");
  }
  unsigned done = 0;
  while (done < first.count && first.groups - first.entries[done].group > first.pending) {
    run(lanes, done++);
  }
  for (unsigned lane = 0; lane < kWarpSize; ++lane) {
    Queue& queue = *lanes[lane];
    queue.count -= done;
    memmove(queue.entries, queue.entries + done, queue.count * sizeof *queue.entries);
  }
}

static Queue& own_queue() {
  const unsigned thread = current_thread();
  is_in_use = true;
  queues[thread].thread = thread;
  queues[thread].entries = entries[thread];
  return queues[thread];
}

static void multiply(void* sums, int columns, MatrixOperand a, MatrixOperand b,
                     const unsigned* fragment, bool adds) {
  Queue& queue = own_queue();
  if (!queue.is_fenced) fault("a group of wgmma does not start with wgmma::begin");
  if (queue.count == kMaxQueued) fault("too many wgmma have not been waited for");
  if (columns % 16 || columns > kMaxColumns) fault("wgmma has no such width");
  Multiplication& entry = queue.entries[queue.count++];
  entry = {sums, columns, a, b, {}, fragment != nullptr, adds, queue.groups};
  if (fragment) memcpy(entry.fragment, fragment, sizeof entry.fragment);
}

static void fence_multiplies() { own_queue().is_fenced = true; }

static void commit_multiplies() {
  Queue& queue = own_queue();
  ++queue.groups;
  queue.is_fenced = false;
}

static void wait_for_multiplies(Place place, unsigned pending) {
  Queue& queue = own_queue();
  queue.pending = pending;
  together(place, &queue, finish_groups);
}

// Returns whether the block left any multiplication unfinished.
static bool forget_multiplies() {
  if (!is_in_use) return false;
  bool had_any = is_in_use = false;
  for (Queue& queue : queues) {
    had_any |= queue.count != 0;
    queue = {};
  }
  return had_any;
}

}  // namespace kg_host::tensor_cores
