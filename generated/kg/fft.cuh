// kgen:544a039e6589b2cd (a checksum: kgen build will not overwrite edits without --force)
// Fourier transforms of any length: within a block if a row fits, and otherwise in passes.
//
// A length with a large prime factor is *chirped*, after Bluestein. With c[i] = exp(-pi i i^2 / n),
// its transform is c times the convolution of c * x with conj(c), and that is done by two
// transforms of a power of two that is at least 2n - 1.
#pragma once

#include "fft_engines.cuh"
#include "fft_signal.cuh"

namespace kg::fft {

template <typename Signal>
struct Chirp {
  using Index = typename Signal::Index;
  using Real = typename Signal::Real;
  using Number = typename Signal::Number;

  const Signal& signal;
  const Index padded;
  const Circle<Real, Index> circle{2 * signal.length};

  KG_DEVICE Number operator()(Index i) const {
    if (signal.length <= 1 << 16) return circle(u32(i) * u32(i) % u32(circle.n));
    return circle(u64(i) * u64(i) % u64(circle.n));
  }

  KG_DEVICE Number read(Index row, Index i) const {
    return i < signal.length ? signal.read(row, i) * (*this)(i) : Number(0);
  }

  // What the rows are convolved with, scaled for the transform back.
  KG_DEVICE Number filter(Index i) const {
    const Index distance = lesser(i, padded - i);
    return distance < signal.length ? conj((*this)(distance)) * (1 / Real(padded)) : Number(0);
  }

  // From the forward transform of the conjugated product.
  KG_DEVICE Number finished(Index k, Number z) const { return conj(z) * (*this)(k); }
};

// One block transforms the filter, for `whole` to use.
template <typename Plan, typename Signal>
KG_DEVICE void filter(const Signal& signal, Tile tile, void* scratch) {
  using Number = typename Signal::Number;
  const Engine<typename Signal::Real, Plan> engine(tile);
  const Chirp<Signal> chirp{signal, engine.length};
  engine.template run<false, false>([&](int, int i) { return chirp.filter(i); },
                                    [&](int row, int k, Number z) {
                                      if (row == 0) static_cast<Number*>(scratch)[k] = z;
                                    });
}

// A block's rows past the last one read that again, and write nothing.
template <typename Plan, int Chirped, typename Signal>
KG_DEVICE void whole(const Signal& signal, Tile tile, const void* scratch) {
  using Index = typename Signal::Index;
  using Number = typename Signal::Number;
  const Engine<typename Signal::Real, Plan> engine(tile);
  const Index first = Index(blockIdx.x) * engine.rows, last = signal.rows() - 1;
  const auto write = [&](int row, int k, Number z) {
    if (signal.splits()) {
      engine.at(row, k) = z;
    } else if (first + row <= last) {
      signal.write(first + row, k, z);
    }
  };

  if (decided<Chirped>(engine.length != signal.length)) {
    if constexpr (Chirped != 0) {
      const Chirp<Signal> chirp{signal, engine.length};
      const Number* const spectrum = static_cast<const Number*>(scratch);
      engine.template run<false, true>(
          [&](int row, int i) { return chirp.read(lesser(first + row, last), i); },
          [&](int row, int k, Number z) { engine.at(row, k) = conj(z * spectrum[k]); });
      engine.template run<true, Signal::may_split>(
          [&](int row, int i) { return engine.at(row, i); },
          [&](int row, int k, Number z) {
            if (k < signal.length) write(row, k, chirp.finished(k, z));
          });
    }
  } else if constexpr (Chirped != 1) {
    engine.template run<false, Signal::may_split>(
        [&](int row, int i) { return signal.read(lesser(first + row, last), i); }, write);
  }

  if (!signal.splits()) return;
  engine.each(int(signal.pairs()), [&](int row, int k) {
    if (first + row > last) return;
    signal.split(first + row, k, engine.at(row, k), engine.at(row, int(signal.mirror(k))));
  });
}

// The first pass reads the signal. The first one back multiplies by the filter's transform, which
// the passes before it have made as one more row.
enum Reads { reads_signal, reads_scratch, reads_product };

template <typename Index>
struct Pass {
  Index length;  // of a whole row, with any padding
  Index done;    // the product of the earlier passes' lengths
  Index rows;
  Index turn;  // passes take turns to write the two halves of the scratch
  Index reads, is_final;

  template <typename Signal>
  KG_DEVICE auto half(const Signal& signal, void* scratch, Index parity) const {
    const Index all_rows = signal.rows() + (length != signal.length);
    return static_cast<typename Signal::Number*>(scratch) + (parity & 1) * all_rows * length;
  }
};

// One of Stockham's steps, with the engine's length as its radix: a block's rows are butterflies.
template <typename Plan, int Chirped, int From, int Final, typename Signal>
KG_DEVICE void pass(const Signal& signal, Tile tile, void* scratch,
                    Pass<typename Signal::Index> plan) {
  using Index = typename Signal::Index;
  using Number = typename Signal::Number;
  const Engine<typename Signal::Real, Plan> engine(tile);
  const Chirp<Signal> chirp{signal, plan.length};
  const Circle<typename Signal::Real, Index> circle(plan.done * engine.length);
  const bool is_chirped = decided<Chirped>(plan.length != signal.length);
  const int reads = decided<From>(int(plan.reads));
  const Number* const from = plan.half(signal, scratch, plan.turn + 1);
  Number* const to = plan.half(signal, scratch, plan.turn);
  const Index count = plan.length / engine.length;
  const Index first = Index(blockIdx.x) * engine.rows, last = plan.rows * count - 1;

  const auto load = [&](int own, int i) -> Number {
    const Index number = lesser(first + own, last), row = number / count, j = number % count;
    const Index at = j + i * count;
    if (reads == reads_signal) {
      if (!is_chirped) return signal.read(row, at);
      return row < signal.rows() ? chirp.read(row, at) : chirp.filter(at);
    }
    const Number z = from[row * plan.length + at];
    if (reads == reads_product) return conj(z * from[signal.rows() * plan.length + at]);
    return z * circle(j % plan.done * i);
  };
  const auto store = [&](int own, int k, Number z) {
    const Index number = lesser(first + own, last), row = number / count, j = number % count;
    const Index phase = j % plan.done, at = (j - phase) * engine.length + phase + k * plan.done;
    if (first + own > last) return;
    if (decided<Final>(int(plan.is_final))) {
      if (is_chirped && at >= signal.length) return;
      if (is_chirped) z = chirp.finished(at, z);
      if (!signal.splits()) return signal.write(row, at, z);
    }
    to[row * plan.length + at] = z;
  };
  engine.template run<false, false>(load, store);
}

// After the last pass over packed reals, a thread makes two bins.
template <typename Signal>
KG_DEVICE void split(const Signal& signal, void* scratch, Pass<typename Signal::Index> plan) {
  using Index = typename Signal::Index;
  const Index number = Index(blockIdx.x) * blockDim.x + threadIdx.x;
  const Index row = number / signal.pairs(), k = number % signal.pairs();
  if (row >= signal.rows()) return;
  const auto* const results = plan.half(signal, scratch, plan.turn) + row * plan.length;
  signal.split(row, k, results[k], results[signal.mirror(k)]);
}

}  // namespace kg::fft
