// kgen:7c9667f4d1c48697 (a checksum: kgen build will not overwrite edits without --force)
// What all attention kernels share: the formula's ports, and where a block's results go.
#pragma once

#include "online_softmax.cuh"
#include "ports.cuh"

namespace kg::attention {

// The groups. Dot n sums over `depth + n`.
enum : int { batch, queries, keys, values, depth };

// In place of a port that the formula does not need.
struct Absent {
  static constexpr int handed_count = 0;
};

template <typename Port>
inline constexpr bool exists = !is_same<Port, Absent>;

// `Bounds::of` is the mask over spans of the terms that two of its ports hand over.
template <typename Bounds, typename Port, typename QueryTerms, typename KeyTerms>
struct Mask {
  using Over = Bounds;
  static constexpr int query_count = QueryTerms::handed_count, key_count = KeyTerms::handed_count;

  Port port;
  QueryTerms query_terms;
  KeyTerms key_terms;
};

// Unless IsUsed, the call has found the mask to be true everywhere.
template <bool IsUsed, typename Bounds, typename... Ports>
KG_DEVICE auto mask(const Ports&... ports) {
  if constexpr (IsUsed) {
    return Mask<Bounds, Ports...>{ports...};
  } else {
    return Absent{};
  }
}

// What the values are multiplied by. Gradients work out their own weights, and pass them as scores.
enum class Weights { softmax, scores };

template <Weights Kind, typename Groups, typename Queries, typename Keys, typename ValuePort,
          typename ScorePort, typename MaskPorts, typename Sink, typename Result, typename Lse>
struct Formula {
  using Index = typename Groups::Index;
  using Real = typename ScorePort::template Handed<>;
  using Score = ScorePort;
  using Value = ValuePort;
  using Masking = MaskPorts;
  template <int Group>
  using At = Point<Groups::template rank<Group>, Index>;
  static constexpr int dots = Queries::count;
  static constexpr bool is_masked = exists<MaskPorts>, has_softmax = Kind == Weights::softmax;
  using Weigher = conditional_t<has_softmax, FragmentSoftmax, FragmentScores>;

  const Groups& space;
  Real factor;    // of whatever the score's port hands over
  Queries query;  // a port for each dot
  Keys key;
  ValuePort value;
  ScorePort score;  // given the dots, as the mask is
  MaskPorts mask;
  Sink sink;
  Result result;  // given the weighted mean, and perhaps the log-sum-exp
  Lse lse;

  template <int Group>
  KG_DEVICE Index count() const { return space.template count<Group>(); }

  template <int Group>
  KG_DEVICE Index tiles(int size) const { return (count<Group>() + size - 1) / size; }

  template <int Group>
  KG_DEVICE At<Group> locate(Index number) const { return space.template locate<Group>(number); }

  // Past the end of a tile that is not full, the last position stands in.
  template <int Group>
  KG_DEVICE At<Group> nearest(Index number) const {
    return locate<Group>(lesser(number, count<Group>() - 1));
  }

  template <typename... Sums>
  KG_DEVICE Real unscaled(const At<batch>& item, const At<queries>& row, const At<keys>& column,
                          Sums... sums) const {
    return score.at(item, row, column).template run<keys, 1>(single(sums)...)[0];
  }

  template <typename... Sums>
  KG_DEVICE bool is_open(const At<batch>& item, const At<queries>& row, const At<keys>& column,
                         Sums... sums) const {
    if constexpr (is_masked) {
      return mask.port.at(item, row, column).template run<keys, 1>(single(sums)...)[0];
    } else {
      return true;
    }
  }

  // Marks a key whose weight must not meet its value: even 0 would let a NaN through. Since any
  // score may be a weight, `open` makes sure that none is this one.
  static constexpr Real closed = has_softmax ? Real(-1) : Real(-0.0);
  static KG_DEVICE Real open(Real weight) { return has_softmax || weight != 0 ? weight : Real(0); }
  static KG_DEVICE bool is_closed(Real weight) {
    return weight == closed && (has_softmax || signbit(weight));
  }

  // Takes in the sink, once a query has seen all its keys.
  using Ending = typename Tally<Real>::Ending;
  KG_DEVICE Ending end(const At<batch>& item, const At<queries>& row, Tally<Real> tally) const {
    if constexpr (!has_softmax) {
      return {1, 0};
    } else if constexpr (exists<Sink>) {
      const Real shrink = tally.merge({sink.at(item, row).template run<queries, 1>()[0], 1}).own;
      return tally.end(shrink);
    } else {
      return tally.end();
    }
  }

  // Vec of a query's results. Whoever has its first writes its log-sum-exp too.
  template <bool MayBePastEnd = true, int Vec>
  KG_DEVICE void write(const At<batch>& item, const At<queries>& row, Index column,
                       Lanes<Real, Vec> sums, const Ending& ending) const {
    if constexpr (exists<Lse>) {
      if (column == 0) lse.at(item, row).template run<queries, 1>(single(ending.lse));
    }
    if constexpr (exists<Result>) {
      if (MayBePastEnd && column >= count<values>()) return;
      Lanes<Real, Vec> given[Result::given_count];
      #pragma unroll
      for (int lane = 0; lane < Vec; ++lane) {
        given[Result::given_count - 1][lane] = ending.lse;
        given[0][lane] = sums[lane] * ending.factor;
      }
      result.at(item, row, locate<values>(column)).template run<values, Vec>(given);
    }
  }

  template <typename T>
  static KG_DEVICE Lanes<T, 1> single(T value) {
    Lanes<T, 1> lanes;
    lanes[0] = value;
    return lanes;
  }
};

template <Weights Kind = Weights::softmax, typename Groups, typename Real, typename... Ports>
KG_DEVICE auto formula(const Groups& space, Real factor, const Ports&... ports) {
  return Formula<Kind, Groups, Ports...>{space, factor, ports...};
}

// Of a port over the batch that hands over the same everywhere.
template <typename Port>
KG_DEVICE auto only_value(const Port& port) {
  return port.at({}).template run<batch, 1>()[0];
}

// A block's share: a tile of one batch item's queries, and one in `splits` of the tiles of keys.
// Later queries go first, since under a causal mask they have the most to do.
template <typename Index>
struct Share {
  Index item, query_tile, split, splits;

  KG_DEVICE Share(Index number, Index query_tiles, Index split_count)
      : item(number / split_count / query_tiles),
        query_tile(query_tiles - 1 - number / split_count % query_tiles),
        split(number % split_count),
        splits(split_count) {}
};

// Where the keys are split over blocks, what each has found for each query waits here: the sums,
// then the tally.
template <typename F>
struct Parts {
  using Real = typename F::Real;
  using Index = typename F::Index;

  Real* memory;
  Index rows, width, splits;

  KG_DEVICE Parts(const F& f, void* scratch, Index split_count)
      : memory(static_cast<Real*>(scratch)),
        rows(f.template count<queries>()),
        width(f.template count<values>()),
        splits(split_count) {}

  KG_DEVICE Real* sums(Index item, Index row, Index split) const {
    return memory + ((i64(item) * rows + row) * splits + split) * (width + 2);
  }

  KG_DEVICE Tally<Real>& tally(Real* sums) const {
    return *reinterpret_cast<Tally<Real>*>(sums + width);
  }
};

// A block takes some of one query's results, and a thread merges the parts of one, in order.
template <typename F>
KG_DEVICE void merge_parts(const F& f, const Parts<F>& parts) {
  using Index = typename F::Index;
  const u32 slices = greater<Index>(f.template tiles<values>(blockDim.x), 1);
  const Index number = blockIdx.x / slices, item = number / parts.rows, row = number % parts.rows;
  const Index column = Index(blockIdx.x % slices) * blockDim.x + threadIdx.x;
  if (column > 0 && column >= parts.width) return;

  // With the top known first, no part waits for the one before.
  Tally<typename F::Real> tally;
  #pragma unroll 16
  for (Index split = 0; split < parts.splits; ++split) {
    tally.top = fmax(tally.top, parts.tally(parts.sums(item, row, split)).top);
  }
  Lanes<typename F::Real, 1> sum{};
  #pragma unroll 16
  for (Index split = 0; split < parts.splits; ++split) {
    auto* sums = parts.sums(item, row, split);
    const auto weight = tally.weight(parts.tally(sums).top);
    tally.total += parts.tally(sums).total * weight;
    sum[0] += sums[column] * weight;
  }
  const auto at = f.template locate<batch>(item);
  const auto query = f.template locate<queries>(row);
  f.write(at, query, column, sum, f.end(at, query, tally));
}

}  // namespace kg::attention
