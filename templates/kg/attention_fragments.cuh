// What the kernels on tensor cores share: filling tiles from ports, and a warp's sixteen queries.
#pragma once

#include "async_copy.cuh"
#include "attention_survey.cuh"

namespace kg::attention {

// How a tile is filled from a port: by cp.async, or else by running it on this many lanes at once.
inline constexpr int copied = 0;

// Rows by Width elements of `tile`, from its column `left`, with zeros past the port's edges.
template <int Threads, int Rows, int Width, int Feed, int Down, int Across, typename F,
          typename Port, typename Tile>
KG_DEVICE void fill(const F& f, const Port& port, const typename F::template At<batch>& item,
                    typename F::Index top, Tile& tile, int left, AsyncCopies& copies) {
  using Half = decltype(read(tile.at(0, 0)));
  constexpr int vec = Feed == copied ? 8 : Feed, runs = Width / vec;
  // A team takes a row, so that its place is worked out once.
  constexpr int team = runs % 8 == 0 ? 8 : runs & -runs, teams = Threads / team;
  constexpr int turns = (Rows + teams - 1) / teams;
  const int first_row = threadIdx.x % Threads / team, first_column = threadIdx.x % team * vec;
  const auto height = f.template count<Down>(), width = f.template count<Across>();

  if constexpr (Feed == copied) {
    const Half* rows[turns];
    #pragma unroll
    for (int turn = 0; turn < turns; ++turn) {
      const auto row = top + first_row + turn * teams;
      rows[turn] = port.at(item, f.template nearest<Down>(row), f.template locate<Across>(0)).address();
    }
    #pragma unroll
    for (int turn = 0; turn < turns; ++turn) {
      const int row = first_row + turn * teams;
      if (Rows % teams != 0 && row >= Rows) break;
      const bool has_row = top + row < height && (!port.main().is_indexed || rows[turn]);
      #pragma unroll
      for (int run = 0; run < runs; run += team) {
        const int column = first_column + run * vec;
        copies.start(tile.at(row, left + column), rows[turn] + column, has_row && column < width);
      }
    }
  } else {
    // Several loads are in flight before the first is stored.
    constexpr int count = turns * (runs / team), batched = count % 8 == 0 ? 8 : count & -count;
    #pragma unroll 1
    for (int done = 0; done < count; done += batched) {
      Lanes<typename Port::template Handed<>, vec> found[batched];
      const auto row = [&](int run) { return first_row + (done + run) / (runs / team) * teams; };
      const auto column = [&](int run) { return first_column + (done + run) % (runs / team) * team * vec; };
      #pragma unroll
      for (int run = 0; run < batched; ++run) {
        const auto across = f.template locate<Across>(column(run) < width ? column(run) : 0);
        found[run] = port.at(item, f.template nearest<Down>(top + row(run)), across)
                         .template run<Across, vec>();
      }
      #pragma unroll
      for (int run = 0; run < batched; ++run) {
        if (Rows % teams != 0 && row(run) >= Rows) break;
        const bool is_inside = top + row(run) < height && column(run) < width;
        const auto pack = make_pack<Half, vec>([&](int lane) { return cast<Half>(found[run][lane]); });
        *reinterpret_cast<Pack<Half, vec>*>(tile.at(row(run), left + column(run))) =
            is_inside ? pack : Pack<Half, vec>{};
      }
    }
  }
}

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

  // Gives a bit for each score that is masked, and so has become -inf. `scores` may be a dot.
  template <int Count, typename... Dots>
  KG_DEVICE u64 score(const F& f, KeyTile<Index> tile, f32 (&scores)[Count],
                      const Dots&... dots) const {
    u64 masked = 0;
    if (tile.is_mixed) {
      #pragma unroll
      for (int i = 0; i < Count; ++i) {
        const Index number = tile.first + column_of(i);
        const auto key = f.template nearest<keys>(number);
        const bool is_open =
            f.is_open(item, rows[half_of(i)], key, dots[i]...) & (number < f.template count<keys>());
        const f32 score = f.score_at(item, rows[half_of(i)], key, dots[i]...);
        scores[i] = is_open ? score : -inf<f32>;
        masked |= u64(!is_open) << i;
      }
    } else {
      #pragma unroll
      for (int i = 0; i < Count; ++i) {
        const auto key = f.template locate<keys>(tile.first + column_of(i));
        scores[i] = f.score_at(item, rows[half_of(i)], key, dots[i]...);
      }
    }
    return masked;
  }

  // The results from column `left`. With a Vec of 4, neighbours trade pairs so as to have a run each.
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
    #pragma unroll
    for (int half = 0; half < 2; ++half) {
      if (first + row_of(half) >= f.template count<queries>()) continue;
      const auto ending = f.end(item, rows[half], tallies[half]);
      #pragma unroll
      for (int run = 0; run < Count / Vec; ++run) {
        if ((Vec == 1 ? half_of(run) : run % 2) != half) continue;
        const int column = Vec == 1 ? column_of(run) : column_of(run / 2 * 8) + 6 * is_odd;
        f.write(item, rows[half], left + column, runs[run], ending);
      }
    }
  }

  template <int Count>
  KG_DEVICE void write_part(const Parts<F>& parts, const Share<Index>& share,
                            const Tally<f32> (&tallies)[2], const f32 (&sums)[Count], int left) const {
    #pragma unroll
    for (int half = 0; half < 2; ++half) {
      if (first + row_of(half) >= parts.rows) continue;
      f32* part = parts.sums(share.item, first + row_of(half), share.split);
      if (left + column_of(0) == 0) parts.tally(part) = tallies[half];
      #pragma unroll
      for (int i = 0; i < Count; ++i) {
        if (half_of(i) == half && left + column_of(i) < parts.width) part[left + column_of(i)] = sums[i];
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
