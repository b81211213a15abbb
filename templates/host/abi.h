// What a compiled .cu file and the fiber runtime know of each other.
#pragma once

#define KG_HOST_EXPORT extern "C" __attribute__((visibility("default")))

namespace kg_host {

using Size = decltype(sizeof 0);
using Word = unsigned long long;

constexpr unsigned kWarpSize = 32;
constexpr Size kMessageBytes = 1024;

// Calls `kernel` once, as the current thread, with the values that `arguments` holds.
using AnyKernel = void (*)();
using Body = void (*)(AnyKernel kernel, const void* arguments);

struct Entry {
  Body body;
  AnyKernel kernel;
  unsigned parameter_count;
  const unsigned* sizes;
  const unsigned* alignments;
};

struct Launch {
  Body body;
  AnyKernel kernel;
  const void* arguments;
  Size argument_bytes;
  long long blocks;
  long long threads;
  bool reverse;
  unsigned* thread_index;  // the unit's threadIdx.x, and so on
  unsigned* block_index;
  unsigned* block_size;
  unsigned* grid_size;
  char* shared;  // all of the unit's __shared__ variables
  Size shared_bytes;
  long long dynamic_bytes;  // of shared memory
};

struct Place {
  const char* file;
  int line;
  int serial;  // tells apart the barriers on one line
};

enum class WarpOp { sync, shuffle, shuffle_up, shuffle_down, shuffle_xor, vote, together };

// Runs once for a whole warp, given what each of its lanes brought.
using WarpWork = void (*)(void* const* lanes);

struct Exchanged {
  Word value;       // what the source lane gave
  unsigned ballot;  // the lanes that gave something other than 0
};

struct SharedExtent {
  Size before_anchor;
  Size bytes;
};

enum class Element { f16, bf16, tf32, e4m3, e5m2, i8, u8 };

struct MatrixOperand {
  Element element;
  bool is_transposed;
  Word descriptor;
};

// The twins behind kg/tma.cuh and kg/wgmma.cuh. They are built once, not with every kernel.
struct Hopper {
  int (*load_box)(const void* map, void* box, const int* at, int rank);  // returns its bytes
  void (*store_box)(const void* map, const void* box, const int* at, int rank);
  void (*commit_stores)();
  void (*wait_for_stores)(unsigned pending);
  // With a `fragment`, `a` gives only the element type.
  void (*multiply)(void* sums, int columns, MatrixOperand a, MatrixOperand b,
                   const unsigned* fragment, bool adds);
  void (*fence_multiplies)();
  void (*commit_multiplies)();
  void (*wait_for_multiplies)(Place place, unsigned pending);
};

struct Runtime {
  // Returns 0, or else explains in `message` (on stderr if that is null).
  int (*launch)(const Launch& launch, char* message);
  // Returns how many threads passed a true `predicate`.
  int (*barrier)(Place place, bool predicate);
  Exchanged (*exchange)(Place place, WarpOp op, unsigned mask, Word value, unsigned source_lane);
  // The thread-local block that holds `anchor`; empty where the system does not tell.
  SharedExtent (*find_shared)(const char* anchor);
  char* dynamic_shared;
  // Returns when every lane of the warp has come, and `work` has run.
  void (*together)(Place place, void* brought, WarpWork work);
  // Lets other threads run until the word's masked bits differ from `seen`.
  void (*watch)(Place place, const unsigned* word, unsigned mask, unsigned seen);
  void (*named_barrier)(Place place, unsigned name, unsigned threads, bool waits);
  // Ends the launch with this message, from a thread or from a warp's work.
  void (*fault)(const char* problem);
  const Hopper* hopper;
};

}  // namespace kg_host
