// kgen:1e0468d6f9d2edd3 (a checksum: kgen build will not overwrite edits without --force)
// How a block transforms a few rows: Stockham's steps, which need no reordering at either end.
//
// After steps whose radices multiply to `done`, butterfly j of the next takes elements
// j + i * length / radix, turns each by root i * (j % done) of done * radix, and puts its results
// `done` apart from (j - j % done) * radix + j % done.
//
// An engine's `run` gets each element from load(row, i) and gives each result to store(row, k, z).
// Either may use at(row, i) for that element alone, if it says so. Threads follow one another along
// a row, or else `across` the rows, whichever way the memory behind `load` or `store` runs.
#pragma once

#include "fft_butterflies.cuh"
#include "shared.cuh"

namespace kg::fft {

enum Across { loads_across = 1, stores_across = 2 };

// A length that is compiled in, as its radices; any after the last that counts are 1. Team threads
// share each of a block's Rows rows, and Resident blocks must fit a multiprocessor.
template <int Rows, int Team, int Resident, int Sides, int... Radices>
struct Known {
  static constexpr int threads = Rows * Team, resident = Resident;
};

// A length whose prime factors are at most 7, given at the launch.
struct AnyLength {
  static constexpr int threads = 512, resident = 1;
};

struct Tile {
  int length, rows, sides;
};

template <typename R, typename Plan>
struct Engine;

// Butterflies stay in registers from load to store, and trade elements through shared memory.
template <typename R, int Rows, int Team, int Resident, int Sides, int First, int... Others>
struct Engine<R, Known<Rows, Team, Resident, Sides, First, Others...>> {
  static constexpr int length = (First * ... * Others), rows = Rows;

  KG_DEVICE explicit Engine(Tile) {}

  // The first step writes First apart, which a gap after each First spreads over the banks.
  static KG_FUNCTION constexpr int padded(unsigned i) { return i + (First % 2 ? 0 : i / First); }
  static constexpr int pitch = (length + (First % 2 ? 0 : length / First)) | (Sides != 0);

  static KG_DEVICE Complex<R>& at(int row, int i) {
    return dynamic_shared<Complex<R>>()[row * pitch + padded(i)];
  }

  template <bool LoadsShared, bool StoresShared, typename Load, typename Store>
  static KG_DEVICE void run(Load load, Store store) {
    step<LoadsShared, StoresShared, 1, First, Others...>(load, store);
    if (StoresShared) __syncthreads();
  }

  // Calls visit(row, k) for each k below count.
  template <typename Visit>
  static KG_DEVICE void each(int count, Visit visit) {
    const Seat seat(Sides & stores_across);
    #pragma unroll 4
    for (int k = seat.member; k < count; k += Team) visit(seat.row, k);
  }

 private:
  struct Seat {
    unsigned row, member;

    KG_DEVICE explicit Seat(bool is_across)
        : row(Rows == 1 ? 0 : is_across ? threadIdx.x % Rows : threadIdx.x / Team),
          member(is_across ? threadIdx.x / Rows : threadIdx.x % Team) {}
  };

  template <bool LoadsShared, bool StoresShared, int Done, int Radix, int... Later, typename Load,
            typename Store>
  static KG_DEVICE void step(Load load, Store store) {
    constexpr bool is_first = Done == 1, is_last = Done * Radix == length;
    constexpr int count = length / Radix, own = (count + Team - 1) / Team;
    const Seat seat(Sides & (is_last && !is_first ? stores_across : loads_across));
    Complex<R> z[own][Radix];

    #pragma unroll
    for (int item = 0; item < own; ++item) {
      const int j = seat.member + item * Team;
      if ((item + 1) * Team > count && j >= count) break;
      #pragma unroll
      for (int i = 0; i < Radix; ++i) {
        if constexpr (is_first) {
          z[item][i] = load(seat.row, j + i * count);
        } else {
          z[item][i] = (&at(seat.row, j))[i * padded(count)];
        }
      }
    }
    if ((!is_first || LoadsShared) && (!is_last || StoresShared)) __syncthreads();

    #pragma unroll
    for (int item = 0; item < own; ++item) {
      const unsigned j = seat.member + item * Team, phase = j % Done;
      if ((item + 1) * Team > count && j >= count) break;
      if (!is_first) twiddle(z[item], Circle<R>(Done * Radix), phase);
      butterfly(z[item]);
      #pragma unroll
      for (int k = 0; k < Radix; ++k) {
        if constexpr (is_last) {
          store(seat.row, j + k * Done, z[item][k]);
        } else {
          (&at(seat.row, (j - phase) * Radix + phase))[k * padded(Done)] = z[item][k];
        }
      }
    }
    if constexpr (!is_last) {
      __syncthreads();
      step<LoadsShared, StoresShared, Done * Radix, Later...>(load, store);
    }
  }
};

// Each step goes from one half of shared memory to the other.
template <typename R>
struct Engine<R, AnyLength> : Tile {
  KG_DEVICE explicit Engine(Tile tile) : Tile(tile) {}

  KG_DEVICE Complex<R>& at(int row, int i) const {
    return dynamic_shared<Complex<R>>()[row * (length | 1) + i];
  }

  template <bool LoadsShared, bool StoresShared, typename Load, typename Store>
  KG_DEVICE void run(Load load, Store store) const {
    sweep(length, sides & loads_across, [&](int row, int i) { at(row, i) = load(row, i); });
    const int half = all_steps(*this);
    each(length, [&](int row, int k) { store(row, k, at(half + row, k)); });
    if (StoresShared) __syncthreads();
  }

  template <typename Visit>
  KG_DEVICE void each(int count, Visit visit) const {
    sweep(count, sides & stores_across, visit);
  }

 private:
  template <typename Visit>
  KG_DEVICE void sweep(unsigned count, bool is_across, Visit visit) const {
    const unsigned inner = is_across ? rows : count;
    for (unsigned item = threadIdx.x; item < rows * count; item += blockDim.x) {
      const int slow = item / inner, fast = item % inner;
      visit(is_across ? fast : slow, is_across ? slow : fast);
    }
  }

  // Gives the first row of the half that has the results. One copy serves all of an op's kernels.
  static __device__
#ifdef __CUDA_ARCH__
      __noinline__
#endif
      int all_steps(Engine engine) {
    int from = 0;
    __syncthreads();
    for (int done = 1; done < engine.length; from = engine.rows - from) {
      const int rest = engine.length / done;
      done *= rest % 7 == 0   ? engine.step<7>(done, from)
              : rest % 5 == 0 ? engine.step<5>(done, from)
              : rest % 3 == 0 ? engine.step<3>(done, from)
              : rest % 8 == 0 ? engine.step<8>(done, from)
              : rest % 4 == 0 ? engine.step<4>(done, from)
                              : engine.step<2>(done, from);
      __syncthreads();
    }
    return from;
  }

  template <int Radix>
  KG_DEVICE int step(int done, int from) const {
    const int count = length / Radix;
    const Circle<R> circle(done * Radix);
    sweep(count, false, [&](int row, int j) {
      const int phase = j % done;
      Complex<R> z[Radix];
      #pragma unroll
      for (int i = 0; i < Radix; ++i) z[i] = at(from + row, j + i * count);
      if (done > 1) twiddle(z, circle, phase);
      butterfly(z);
      #pragma unroll
      for (int k = 0; k < Radix; ++k) {
        at(rows - from + row, (j - phase) * Radix + phase + k * done) = z[k];
      }
    });
    return Radix;
  }
};

}  // namespace kg::fft
