// kgen:a7e738c909af2206 (a checksum: kgen build will not overwrite edits without --force)
// A warp's sixteen queries, as tensor cores hold them: their scores, weights and results.
#pragma once

#include "attention_survey.cuh"

namespace kg::attention {

// A thread's two of the sixteen queries from `first`.
template <typename F>
struct QueryRows {
  using Index = typename F::Index;

  Index first;
  typename F::template At<batch> item;
  typename F::template At<queries> rows[2];

  KG_DEVICE QueryRows(const F& f, Index item_number, Index first_query)
      : first(first_query),
        item(f.template locate<batch>(item_number)),
        rows{f.template nearest<queries>(first + row_of(0)),
             f.template nearest<queries>(first + row_of(1))} {}

  struct Scored {
    u64 masked;  // a bit for each score that is, and so has come to count for nothing
    f32 factor;  // which the scores still lack; it is positive
  };

  // `scores` may be one of the dots.
  template <int Count, typename... Dots>
  KG_DEVICE Scored score(const F& f, KeyTile<Index> tile, f32 (&scores)[Count],
                         const Dots&... dots) const {
    if (tile.is_mixed || !(f.factor > 0 && f.factor < 0x1p64f)) {
      u64 masked = 0;
      #pragma unroll
      for (int i = 0; i < Count; ++i) {
        const Index number = tile.first + column_of(i);
        const auto key = f.template nearest<keys>(number);
        const bool is_open = f.is_open(item, rows[half_of(i)], key, dots[i]...) &
                             (number < f.template count<keys>());
        const f32 score = f.unscaled(item, rows[half_of(i)], key, dots[i]...) * f.factor;
        scores[i] = is_open ? score : F::has_softmax ? -inf<f32> : 0;
        masked |= u64(!is_open) << i;
      }
      return {masked, 1};
    }
    #pragma unroll
    for (int i = 0; i < Count; ++i) {
      const auto key = f.template locate<keys>(tile.first + column_of(i));
      scores[i] = f.unscaled(item, rows[half_of(i)], key, dots[i]...);
    }
    return {0, f.factor};
  }

  // The results from column `left`. With a Vec of 4, neighbours trade pairs to have a run each.
  template <int Vec, int Count>
  KG_DEVICE void write(const F& f, const Tally<f32> (&tallies)[2], const f32 (&sums)[Count],
                       int left) const {
    const bool is_odd = threadIdx.x % 2;
    Lanes<f32, Vec> runs[Count / Vec];
    #pragma unroll
    for (int i = 0; i < Count; ++i) {
      if constexpr (Vec == 1) {
        runs[i][0] = sums[i];
      } else if (i % 8 < 4) {
        const f32 near = sums[i], far = sums[i + 4];
        const f32 traded = __shfl_xor_sync(~0u, is_odd ? near : far, 1);
        auto& run = runs[i / 8 * 2 + half_of(i)];
        run[i % 2] = is_odd ? traded : near;
        run[i % 2 + 2] = is_odd ? far : traded;
      }
    }
    // Without a test before each, the stores do not wait for one another.
    if (Vec > 1 && left + 2 * Count <= f.template count<values>()) {
      write_runs<false>(f, tallies, runs, left);
    } else {
      write_runs<true>(f, tallies, runs, left);
    }
  }

  template <bool MayBePastEnd, int Vec, int Count>
  KG_DEVICE void write_runs(const F& f, const Tally<f32> (&tallies)[2],
                            const Lanes<f32, Vec> (&runs)[Count], int left) const {
    #pragma unroll
    for (int half = 0; half < 2; ++half) {
      if (first + row_of(half) >= f.template count<queries>()) continue;
      const auto ending = f.end(item, rows[half], tallies[half]);
      #pragma unroll
      for (int run = 0; run < Count; ++run) {
        if ((Vec == 1 ? half_of(run) : run % 2) != half) continue;
        const int column = Vec == 1 ? column_of(run) : column_of(run / 2 * 8) + threadIdx.x % 2 * 6;
        f.template write<MayBePastEnd>(item, rows[half], left + column, runs[run], ending);
      }
    }
  }

  template <int Count>
  KG_DEVICE void write_part(const Parts<F>& parts, const Share<Index>& share,
                            const Tally<f32> (&tallies)[2], const f32 (&sums)[Count],
                            int left) const {
    #pragma unroll
    for (int half = 0; half < 2; ++half) {
      if (first + row_of(half) >= parts.rows) continue;
      f32* part = parts.sums(share.item, first + row_of(half), share.split);
      if (left + column_of(0) == 0) parts.tally(part) = tallies[half];
      #pragma unroll
      for (int i = 0; i < Count; ++i) {
        const int column = left + column_of(i);
        if (half_of(i) == half && column < parts.width) part[column] = sums[i];
      }
    }
  }
};

// Eight weights from `first`, as the left side of one step of a product.
template <typename Half, int Count>
KG_DEVICE void narrow(const f32 (&weights)[Count], int first, u32 (&words)[4]) {
  #pragma unroll
  for (int word = 0; word < 4; ++word) {
    const auto weight = [&](int lane) { return Half(weights[first + 2 * word + lane]); };
    words[word] = make_pack<Half, 2>(weight).words[0];
  }
}

}  // namespace kg::attention
