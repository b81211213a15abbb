// kgen:3fcf4e91ff75faf7 (a checksum: kgen build will not overwrite edits without --force)
// A softmax that sees its scores a tile at a time. Weights are relative to the greatest score so
// far, and whatever was summed before shrinks when that rises.
#pragma once

#include "math.cuh"
#include "pack.cuh"

namespace kg::attention {

inline constexpr f32 log2_e = 1.44269504f;

// Never contracted with a product that made `score`, which would leave that one's rounding error.
KG_DEVICE f32 below(f32 score, f32 top) { return __fsub_rn(score, top); }
KG_DEVICE f64 below(f64 score, f64 top) { return __dsub_rn(score, top); }

// What some keys come to for one query, besides their weighted values.
template <typename Real>
struct Tally {
  Real top = -inf<Real>;  // the greatest score that is not NaN, or nearly
  Real total = 0;         // of exp(score - top)

  // What to subtract from scores: -inf less -inf would be NaN.
  KG_DEVICE Real base() const { return top == -inf<Real> ? Real(0) : top; }
  KG_DEVICE Real weight(Real score) const { return exp(below(score, base())); }

  // Gives the factor by which sums of the old weights shrink, as the total does here.
  KG_DEVICE Real raise(Real score) {
    const Real old = top;
    top = fmax(top, score);
    const Real shrink = weight(old);
    total *= shrink;
    return shrink;
  }

  // Takes in other keys. The sums become `own` times these plus `theirs` times those.
  struct Shares {
    Real own, theirs;
  };
  KG_DEVICE Shares merge(const Tally& other) {
    const Real own = raise(other.top), theirs = weight(other.top);
    total += other.total * theirs;
    return {own, theirs};
  }

  struct Ending {
    Real factor, lse;  // the factor turns sums into results, which are 0 if there was no key
  };
  // `shrink` is what the sums have yet to be multiplied by.
  KG_DEVICE Ending end(Real shrink = 1) const {
    return {total == 0 ? Real(0) : shrink / total, base() + log(total)};
  }
};

// Sixteen queries as tensor cores hold them. A thread has two rows, eight apart, and shares them
// with the rest of its quad. Its element i is in this row and column:
KG_DEVICE constexpr int half_of(int element) { return element / 2 % 2; }
KG_DEVICE int row_of(int half) { return threadIdx.x % 32 / 4 + 8 * half; }
KG_DEVICE int column_of(int element) { return element / 4 * 8 + element % 2 + threadIdx.x % 4 * 2; }

struct FragmentSoftmax {
  // A score may pass the top by this much without raising it. Most tiles then shrink nothing.
  static constexpr f32 slack = 1.5f;

  Tally<f32> rows[2];  // each total is this thread's part, until `gather`
  f32 shrinks[2];

  // Turns scores, times a positive factor, into weights.
  template <int Count>
  KG_DEVICE void weigh(f32 (&scores)[Count], f32 factor) {
    f32 bases[2];
    #pragma unroll
    for (int half = 0; half < 2; ++half) {
      const f32 old = rows[half].top;
      f32 top = fold(scores, half, -inf<f32>, [](f32 a, f32 b) { return fmax(a, b); });
      top = fmax(old, rounded_product(top, factor));
      top = fmax(top, __shfl_xor_sync(~0u, top, 1));
      top = fmax(top, __shfl_xor_sync(~0u, top, 2));
      rows[half].top = top - old <= slack ? old : top;
      bases[half] = rows[half].base();
      shrinks[half] = approx::exp2_ftz((old - bases[half]) * log2_e);
    }
    // One fma both scales and subtracts, but leaves the rounding error of base * log2_e in the
    // exponent. That is harmless only while the base is small.
    if (__any_sync(~0u, fmax(abs(bases[0]), abs(bases[1])) > 256)) {
      #pragma unroll
      for (int i = 0; i < Count; ++i) scores[i] = below(scores[i] * factor, bases[half_of(i)]);
      bases[0] = bases[1] = 0, factor = 1;
    }
    #pragma unroll
    for (int i = 0; i < Count; ++i) {
      scores[i] = approx::exp2_ftz(fma(scores[i], factor * log2_e, bases[half_of(i)] * -log2_e));
    }
    #pragma unroll
    for (int half = 0; half < 2; ++half) {
      const f32 earlier = rows[half].total * shrinks[half];
      rows[half].total = fold(scores, half, earlier, [](f32 a, f32 b) { return a + b; });
    }
  }

  // Brings sums of earlier weights into line with the latest.
  template <int Count>
  KG_DEVICE void shrink(f32 (&sums)[Count]) const {
    if (__all_sync(~0u, shrinks[0] == 1 && shrinks[1] == 1)) return;
    #pragma unroll
    for (int i = 0; i < Count; ++i) sums[i] *= shrinks[half_of(i)];
  }

  KG_DEVICE void gather() {
    #pragma unroll
    for (Tally<f32>& row : rows) {
      row.total += __shfl_xor_sync(~0u, row.total, 1);
      row.total += __shfl_xor_sync(~0u, row.total, 2);
    }
  }

 private:
  // Over a thread's part of one row, in two chains that do not wait for each other.
  template <int Count, typename Combine>
  static KG_DEVICE f32 fold(const f32 (&elements)[Count], int half, f32 start, Combine combine) {
    f32 even = combine(start, elements[2 * half]), odd = elements[2 * half + 1];
    #pragma unroll
    for (int i = 4 + 2 * half; i < Count; i += 4) {
      even = combine(even, elements[i]);
      odd = combine(odd, elements[i + 1]);
    }
    return combine(even, odd);
  }
};

// In place of a softmax, for scores that are weights already. Tallies with one top merge by adding.
struct FragmentScores {
  Tally<f32> rows[2] = {{0, 0}, {0, 0}};

  template <int Count>
  KG_DEVICE void weigh(f32 (&)[Count], f32) {}
  template <int Count>
  KG_DEVICE void shrink(f32 (&)[Count]) const {}
  KG_DEVICE void gather() {}
};

}  // namespace kg::attention
