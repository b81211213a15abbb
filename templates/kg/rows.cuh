// One row, as a thread of its team sees it. A formula makes passes over it:
//
//   auto total = kg::sum_of(row, [&](auto at) { return x[at]; });
//   row.reduce(kg::over(x), total);
//   row.each(kg::over(x, y), [&](auto at) { y[at] = x[at] / total.result(); });
//
// and the Plan decides whether those read registers or memory, and which threads take part.
#pragma once

#include "row_operands.cuh"
#include "row_reductions.cuh"

namespace kg {

// A split row's launches. Each block takes one of `parts` parts of the same rows as `row_blocks`
// apart. Launch `pass` merges the parts of earlier passes, makes its own, and goes no further.
template <typename Index>
struct Split {
  Index row_blocks, parts, pass;
};

// Where those parts lie between launches: room for each reduction, part and row.
struct Nowhere {};
template <typename Plan>
using Partials = conditional_t<Plan::keep == Keep::split, u8*, Nowhere>;
inline constexpr int partial_bytes = 40;

// The tensors that a pass uses.
template <typename... Tensors>
KG_DEVICE auto over(Tensors&... tensors) {
  return [&](auto action) { (action(tensors), ...); };
}

template <typename Plan, int OuterRank, int Rank, typename RowIndex>
struct Row {
  using Index = RowIndex;
  using At = Element<Rank, Index>;
  using Steps = RowStrides<OuterRank, Rank, Index>;
  static constexpr int vec = Plan::vec, gap = Plan::lanes * vec;
  static constexpr int stride = Plan::warps * Plan::items * gap;  // what a team takes at one time
  static constexpr bool is_long = Plan::keep != Keep::held, is_split = Plan::keep == Keep::split;
  static constexpr bool is_peeled = Plan::lie == Lie::peeled;
  static_assert(!is_peeled || (Rank == 1 && Plan::lanes >= 2 * vec), "a lane for each end element");

  const Shape<Rank, Index>& shape;
  Team<Plan> team;
  Split<Index> split;
  Partials<Plan> partials;
  Index rows, number, part = 0;
  Point<OuterRank, Index> point;
  Index head = 0, tail, end;  // whole slices run from `head` to `tail`
  int pass = 0;

  // Slices start where `lead` is aligned. A team past the last row gets an empty copy of that.
  template <typename Lead>
  KG_DEVICE Row(const Shape<OuterRank, Index>& outer, const Shape<Rank, Index>& own,
                const Split<Index>& launch, Partials<Plan> parts, const Lead* lead,
                const Steps& lead_strides)
      : shape(own), team{own.count}, split(launch), partials(parts), rows(outer.count) {
    Index block = blockIdx.x;
    if (is_split) part = block / split.row_blocks;
    number = team.row_in(block - part * split.row_blocks);
    point = outer.locate(lesser(number, rows - 1));
    tail = end = exists() ? shape.count : 0;
    if (is_peeled) {
      head = lesser<Index>(-skew<vec>(lead + offset(lead_strides)) & (vec - 1), end);
      tail = end - ((end - head) & (vec - 1));
    }
  }

  KG_DEVICE bool exists() const { return Team<Plan>::size >= Plan::threads || number < rows; }
  // Whether the rest of the formula is for a later launch.
  KG_DEVICE bool is_paused() const { return is_split && pass > split.pass; }
  KG_DEVICE bool is_leader() const { return exists() && team.rank() == 0; }
  KG_DEVICE bool writes_results() const { return is_leader() && part == 0 && !is_paused(); }
  KG_DEVICE Index offset(const Steps& strides) const { return point.offset(strides.outer); }

  template <typename T, int Count>
  KG_DEVICE auto reader(const T* tensor, const Steps& strides,
                        const Strides<Count, Index>& indexed) const {
    return RowReader<T, Count, Rank, Index>{tensor + offset(strides), strides.row, indexed};
  }
  KG_DEVICE auto positions(const Steps& strides) const {
    return RowPosition<Rank, Index>{strides.row};
  }

  // One pass, after which every thread of the team has each reduction's result.
  template <typename Tensors, typename... Reductions>
  KG_DEVICE void reduce(Tensors tensors, Reductions&... reductions) {
    if constexpr (!is_long) {
      hold(tensors);
      (reduce_held(reductions), ...);
    } else if (!is_paused()) {
      if (!is_split || pass == split.pass) {
        stream(tensors, false, [&](const auto& share) { (take(reductions, share), ...); });
      }
      (finish(reductions.state), ...);
    }
    ++pass;
  }

  // The last pass, which writes. It runs backwards, since caches hold what was read last.
  template <typename Tensors, typename Visit>
  KG_DEVICE void each(Tensors tensors, Visit visit) {
    const auto write = [&](const auto& share) {
      share.each(visit, [&](int item) { tensors([&](auto& tensor) { tensor.flush(share, item); }); });
    };
    if constexpr (!is_long) {
      hold(tensors);
      write(slices(0));
      if constexpr (is_peeled) write(ends());
    } else if (!is_paused()) {
      stream(tensors, true, write);
    }
  }

 private:
  KG_DEVICE auto slices(Index round) const {
    const int own = team.warp() * Plan::items * gap + team.member() * vec;
    return Share<vec, Plan::items, gap, 0, Rank, Index>{shape, head + round * stride + own, tail};
  }

  // The first threads of a team each take one element from before or after the whole slices.
  KG_DEVICE auto ends() const {
    const Index position = team.rank() < head ? team.rank() : tail + (team.rank() - head);
    return Share<1, 1, 1, Plan::items, Rank, Index>{shape, position, part == 0 ? end : 0};
  }

  template <typename Tensors>
  KG_DEVICE void hold(Tensors tensors) const {
    tensors([&](auto& tensor) {
      tensor.fetch(slices(0));
      if constexpr (is_peeled) tensor.fetch(ends());
      tensor.hold();
    });
  }

  template <typename Tensors, typename Action>
  KG_DEVICE void stream(Tensors tensors, bool backwards, Action action) const {
    if constexpr (is_peeled) tensors([&](auto& tensor) { tensor.fetch(ends()); });
    const Index rounds = (tail - head + (stride - 1)) / stride, step = is_split ? split.parts : 1;
    #pragma unroll 1
    for (Index round = part; round < rounds; round += step) {
      auto share = slices(backwards ? rounds - 1 - round : round);
      const auto run = [&] {
        tensors([&](auto& tensor) { tensor.fetch(share); });
        action(share);
      };
      if constexpr (vec == 1) {  // where a test for each element would cost as much as the work
        if (share.has(Plan::items - 1)) {
          share.is_full = true;
          run();
          continue;
        }
      }
      run();
    }
    if constexpr (is_peeled) action(ends());
  }

  template <typename Reduction, typename Share>
  KG_DEVICE static auto values(const Reduction& reduction, const Share& share) {
    return [&](auto use) {
      share.each([&](const At& at) { use(reduction.term(at), at.position); }, [](int) {});
    };
  }

  template <typename Reduction, typename Share>
  KG_DEVICE static void take(Reduction& reduction, const Share& share) {
    reduction.state.take(values(reduction, share));
  }

  template <typename Reduction>
  KG_DEVICE void reduce_held(Reduction& reduction) {
    if constexpr (decltype(reduction.state)::sweeps_twice) {
      const auto all = [&](auto use) {
        values(reduction, slices(0))(use);
        if constexpr (is_peeled) values(reduction, ends())(use);
      };
      reduction.state.whole(all, team);
    } else {
      take(reduction, slices(0));
      if constexpr (is_peeled) take(reduction, ends());
      reduction.state = team.merge(reduction.state);
    }
  }

  template <typename Accumulator>
  KG_DEVICE void finish(Accumulator& own) {
    if constexpr (is_split) {
      static_assert(sizeof(Accumulator) <= partial_bytes, "the host leaves no more room");
      Accumulator* parts = reinterpret_cast<Accumulator*>(partials) + lesser(number, rows - 1);
      partials += i64(split.parts) * rows * partial_bytes;
      if (pass < split.pass) {
        #pragma unroll 4
        for (Index other = team.rank(); other < split.parts; other += team.size) {
          own.merge(parts[other * rows]);
        }
      }
      pool(own);
      if (pass == split.pass && is_leader()) parts[part * rows] = own;
    } else {
      pool(own);
    }
  }

  template <typename Accumulator>
  KG_DEVICE void pool(Accumulator& own) {
    if constexpr (Accumulator::sweeps_twice) {
      own.pool(team);
    } else {
      own = team.merge(own);
    }
  }
};

template <Access Mode, typename T, typename Plan, int OuterRank, int Rank, typename Index>
KG_DEVICE auto input(const Row<Plan, OuterRank, Rank, Index>& row, const T* tensor,
                     const RowStrides<OuterRank, Rank, Index>& strides) {
  return RowInput<Mode, T, Plan, Rank, Index>{tensor + row.offset(strides),
                                              strides.template known<Mode>()};
}

template <Access Mode, typename T, typename Plan, int OuterRank, int Rank, typename Index>
KG_DEVICE auto output(const Row<Plan, OuterRank, Rank, Index>& row, T* tensor,
                      const RowStrides<OuterRank, Rank, Index>& strides) {
  return RowOutput<Mode, T, Plan, Rank, Index>{tensor + row.offset(strides),
                                               strides.template known<Mode>()};
}

// An accumulator, and the function that gives it each element's term.
template <typename Accumulator, typename Term>
struct Reduction {
  Term term;
  i64 length;
  Accumulator state = {};

  KG_DEVICE auto result() const { return state.result(length); }
  KG_DEVICE auto max() const { return state.max(); }
  KG_DEVICE auto sum() const { return state.sum(); }
  KG_DEVICE auto logsumexp() const { return state.logsumexp(); }
  KG_DEVICE auto mean() const { return state.mean(length); }
  KG_DEVICE auto var() const { return state.var(length); }
};

#define KG_REDUCTION(name, ...)                                      \
  template <typename Row, typename Term>                             \
  KG_DEVICE auto name(const Row& whole, Term term) {                 \
    using T [[maybe_unused]] = decltype(term(typename Row::At()));   \
    return Reduction<row::__VA_ARGS__, Term>{term, whole.team.length}; \
  }

KG_REDUCTION(sum_of, Sum<T, Row::is_long>)
KG_REDUCTION(mean_of, Mean<T, Row::is_long>)
KG_REDUCTION(moments_of, Moments<T, Row::is_long>)
KG_REDUCTION(exponentials_of, ExpSum<T, Row::is_long>)
KG_REDUCTION(prod_of, Fold<Prod<T>>)
KG_REDUCTION(max_of, Fold<Max<T>>)
KG_REDUCTION(min_of, Fold<Min<T>>)
KG_REDUCTION(any_of, Fold<Any>)
KG_REDUCTION(all_of, Fold<All>)
KG_REDUCTION(argmax_of, ArgExtreme<T, typename Row::Index, true>)
KG_REDUCTION(argmin_of, ArgExtreme<T, typename Row::Index, false>)
#undef KG_REDUCTION

}  // namespace kg
