// kgen:acabc1f469e1de87 (a checksum: kgen build will not overwrite edits without --force)
// A team of threads that holds a sheet of rows and columns, and can reduce along either.
#pragma once

#include "ports.cuh"
#include "row_reductions.cuh"

namespace kg::sheet {

// A stage's groups. As bits, `rows` and `columns` also say along which of them a value varies.
enum : int { batch = 0, rows = 1, columns = 2, steps = 3 };
enum : int { single = 0, cells = rows | columns };

// Along one side, each of Threads takes Items elements, in runs of Vec. With no Items, the kernel
// finds how many as it runs.
template <int ThreadCount, int ItemCount, int VecCount = 1>
struct Spread {
  static constexpr int threads = ThreadCount, items = ItemCount, vec = VecCount;
};

// Neighbouring threads take neighbours along the Fast side: columns, or rows if it is Turned.
// Exact says that no sheet reaches past the end of a side.
template <typename Slow, typename Fast, bool Turned, bool Exact = false>
struct Plan {
  static constexpr int fast = Turned ? rows : columns, slow = Turned ? columns : rows;
  static constexpr bool is_exact = Exact;
  static constexpr int team = Slow::threads * Fast::threads;
  static constexpr int threads = team > 32 ? team : 128, teams = threads / team;

  template <int Side>
  using Along = conditional_t<Side == fast, Fast, Slow>;
  template <int Side>
  static constexpr int gap = Side == fast ? 1 : Fast::threads;  // between its threads' numbers
};

// One of a thread's elements, counted among its own.
struct Cell {
  int row, column;

  template <int Side>
  KG_DEVICE int along() const { return Side == rows ? row : column; }
};

template <int Side>
KG_DEVICE Cell cell_at(int along, int across) {
  return Side == rows ? Cell{along, across} : Cell{across, along};
}

enum class Kind { sum, mean, var, logsumexp, prod, max, min, argmax, argmin, any, all };

template <Kind Which, typename T, typename Index>
using Accumulator = type_at<
    int(Which),
    Types<row::Sum<T, false>, row::Mean<T, false>, row::Moments<T, false>, row::ExpSum<T, false>,
          row::Fold<Prod<T>>, row::Fold<Max<T>>, row::Fold<Min<T>>, row::ArgExtreme<T, Index, true>,
          row::ArgExtreme<T, Index, false>, row::Fold<Any>, row::Fold<All>>>;

template <Kind Which, typename Found>
KG_DEVICE auto result_of(const Found& found, i64 length) {
  if constexpr (Which == Kind::var) {
    return found.var(length);
  } else if constexpr (Which == Kind::logsumexp) {
    return found.logsumexp();
  } else {
    return found.result(length);
  }
}

template <typename Found>
using WordsOf = Lanes<u32, sizeof(Found) / 4>;

template <typename Found>
KG_DEVICE Found from_lane(const Found& own, int flip) {
  auto words = bitcast<WordsOf<Found>>(own);
  #pragma unroll
  for (int word = 0; word < int(sizeof(Found) / 4); ++word) {
    words[word] = __shfl_xor_sync(~0u, words[word], flip);
  }
  return bitcast<Found>(words);
}

inline constexpr int exchanged_words = 8;  // by each thread, between two barriers

template <int Threads>
KG_DEVICE u32* exchange() {
  __shared__ u32 words[exchanged_words * Threads];
  return words;
}

// Merges what a side's threads have found, in a fixed order. Every thread of the block must call
// it. If the accumulators commute, a side's threads all get the same bits.
template <typename Plan, int Side, typename Found, int Count>
KG_DEVICE void merge(Found (&found)[Count]) {
  constexpr int gap = Plan::template gap<Side>, end = gap * Plan::template Along<Side>::threads;
  #pragma unroll
  for (int flip = gap; flip < end && flip < 32; flip *= 2) {
    #pragma unroll
    for (int item = 0; item < Count; ++item) found[item].merge(from_lane(found[item], flip));
  }
  if constexpr (end > 32 && end > gap) {
    constexpr int words = sizeof(Found) / 4 * Count, apart = gap > 32 ? gap : 32;
    constexpr int warps = end / apart;
    const int first = threadIdx.x - threadIdx.x % end / apart * apart;
    struct All { Found each[Count]; } mine;
    #pragma unroll
    for (int item = 0; item < Count; ++item) mine.each[item] = found[item];
    const auto own = bitcast<WordsOf<All>>(mine);
    WordsOf<All> theirs[warps];
    u32* shared = exchange<Plan::threads>();
    #pragma unroll
    for (int start = 0; start < words; start += exchanged_words) {
      const int count = lesser(words - start, int(exchanged_words));
      #pragma unroll
      for (int word = 0; word < count; ++word) {
        shared[word * Plan::threads + threadIdx.x] = own[start + word];
      }
      __syncthreads();
      #pragma unroll
      for (int warp = 0; warp < warps; ++warp) {
        #pragma unroll
        for (int word = 0; word < count; ++word) {
          theirs[warp][start + word] = shared[word * Plan::threads + first + warp * apart];
        }
      }
      __syncthreads();
    }
    #pragma unroll
    for (int item = 0; item < Count; ++item) {
      found[item] = bitcast<All>(theirs[0]).each[item];
      #pragma unroll
      for (int warp = 1; warp < warps; ++warp) {
        found[item].merge(bitcast<All>(theirs[warp]).each[item]);
      }
    }
  }
}

// Where a thread's team is. An element past the end of a side stands for the last that exists,
// and so does a team, so that no branch comes between loads or around a shuffle.
template <typename SheetPlan, typename Space>
struct Place {
  using Plan = SheetPlan;
  using Index = typename Space::Index;
  template <int Side>
  using Along = typename Plan::template Along<Side>;

  const Space& space;
  bool is_live;
  Index number;  // in the batch
  Index first_row, first_column;

  static KG_DEVICE Index team() {
    return Index(blockIdx.x) * Plan::teams + int(threadIdx.x / Plan::team);
  }

  template <int Side>
  static KG_DEVICE int member() {
    return threadIdx.x / Plan::template gap<Side> % Along<Side>::threads;
  }

  template <int Side>
  KG_DEVICE Index& first() { return Side == rows ? first_row : first_column; }
  template <int Side>
  KG_DEVICE Index count() const { return space.template count<Side>(); }

  template <int Side>
  KG_DEVICE Index position(int item) const {
    constexpr int vec = Along<Side>::vec;
    const int run = item / vec * Along<Side>::threads + member<Side>();
    return (Side == rows ? first_row : first_column) + run * vec + item % vec;
  }

  template <int Side>
  KG_DEVICE bool has(int item) const {
    return Plan::is_exact || position<Side>(item - item % Along<Side>::vec) < count<Side>();
  }

  // Whether this thread is the one that writes a value which varies along these sides.
  template <int Sides>
  KG_DEVICE bool writes(Cell cell) const {
    return is_live && (Sides & rows ? has<rows>(cell.row) : member<rows>() == 0) &&
           (Sides & columns ? has<columns>(cell.column) : member<columns>() == 0);
  }

  template <int Group>
  KG_DEVICE auto point(Cell cell, Index step) const {
    if constexpr (Group == rows || Group == columns) {
      constexpr int vec = Along<Group>::vec;
      const int item = cell.along<Group>();
      const Index start = position<Group>(item - item % vec);
      const Index held = Plan::is_exact ? start : lesser<Index>(start, count<Group>() - vec);
      return further(space.template locate<Group>(held), item % vec);
    } else {
      return space.template locate<Group>(Group == batch ? number : step);
    }
  }

  template <int... Within, typename... Rest>
  KG_DEVICE auto site(const Port<Space, Groups<Within...>, Rest...>& port, Cell cell,
                      Index step = 0) const {
    return port.at(point<Within>(cell, step)...);
  }
};

template <typename Port>
inline constexpr int sides_of = single;
template <typename Space, int... Within, typename... Rest>
inline constexpr int sides_of<Port<Space, Groups<Within...>, Rest...>> =
    (single | ... | (Within == steps ? single : Within));

}  // namespace kg::sheet
