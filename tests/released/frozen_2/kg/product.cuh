// kgen:6479e9bc9a6f3454 (a checksum: kgen build will not overwrite edits without --force)
// What all the kernels of a matrix product share: its ports, and where its sums go.
//
// For each point of batch, m and n, a product sums left(batch, m, k) * right(batch, n, k) over k.
// A second dot has the same left, and a right of its own. A fifth group, of size 2, may continue k:
// kernels see the two as one, and a run along them knows each lane's place in its pair.
#pragma once

#include "ports.cuh"

namespace kg::product {

enum Group : int { batch, m, n, k };

// In the place of a port that the stage lacks.
struct Absent {};

template <typename Port>
inline constexpr bool exists = !is_same<Port, Absent>;

template <typename Index>
KG_DEVICE Index pieces(Index count, int each) {
  return (count + (each - 1)) / each;
}

template <typename Sum>
KG_DEVICE Sum multiply_add(Sum a, Sum b, Sum sum) {
  if constexpr (is_float<Sum>) {
    return a * b + sum;
  } else {
    return add(mul(a, b), sum);
  }
}

template <typename Sum>
KG_DEVICE Sum plus(Sum a, Sum b) {
  return multiply_add(a, Sum(1), b);
}

// An operand's lanes as T, or else zeros.
template <typename T, typename From, int Vec>
KG_DEVICE Pack<T, Vec> packed(const Lanes<From, Vec>& lanes, bool is_wanted = true) {
  auto pack = make_pack<T, Vec>([&](int lane) { return cast<T>(lanes[lane]); });
  #pragma unroll
  for (int word = 0; word < pack.word_count; ++word) {
    pack.words[word] = is_wanted ? pack.words[word] : 0;
  }
  return pack;
}

// The type in which tensor cores take Own when it meets Other: one that holds both exactly, unless
// they are 8-bit types that can be mixed. f32 is taken as tf32.
template <typename Own, typename Other>
using element_t =
    conditional_t<is_same<Own, Other> ||
                      (sizeof(Own) + sizeof(Other) == 2 && is_float<Own> == is_float<Other>),
                  Own,
                  conditional_t<sizeof(Own) + sizeof(Other) == 2, f16,
                                conditional_t<sizeof(Own) + sizeof(Other) == 3,
                                              conditional_t<sizeof(Own) == 2, Own, Other>, f32>>>;

// The stretch of k that one block sums.
template <typename Index>
struct Part {
  Index number, first, end;
};

// When there are too few results to fill the GPU, `count` blocks each take `depth` of k. Their
// sums wait in scratch memory, as [part][dot][batch][m][n], for a second launch to add in order.
template <typename Index>
struct Parts {
  void* scratch;
  Index count, depth;
};

template <typename Whole, typename Index>
struct PairedPoint {
  Whole whole;
  Point<1, Index> place;
};

template <typename SpaceType, typename Left, typename Right, typename Right2, typename Result,
          typename LeftScale, typename RightScale>
struct Product {
  using Space = SpaceType;
  using Index = typename Space::Index;
  using Sum = typename Result::template Given<0>;
  using LeftElement = typename Left::template Handed<0>;
  using RightElement = typename Right::template Handed<0>;
  static constexpr int dots = 1 + exists<Right2>;
  // If so, k is a run of equal blocks, and each one's sum is scaled before it joins the rest.
  static constexpr bool is_scaled = exists<LeftScale> || exists<RightScale>;
  static constexpr bool is_paired = decltype(Space::shapes)::count == 5;

  Space space;
  Parts<Index> parts;
  Left left;
  Right right;
  Right2 right_2;
  Result result;
  LeftScale left_scale;
  RightScale right_scale;

  template <int G>
  KG_DEVICE Index count() const {
    return space.template count<G>() * (G == k && is_paired ? 2 : 1);
  }
  template <int G>
  KG_DEVICE auto locate(Index number) const {
    if constexpr (G == k && is_paired) {
      const auto whole = space.template locate<k>(number >> 1);
      return PairedPoint<decltype(whole), Index>{whole, {{number & 1}}};
    } else {
      return space.template locate<G>(number);
    }
  }

  // A run past the end is read in the last one's place, so that no load needs a branch.
  template <int G, int Vec = 1>
  KG_DEVICE auto locate_within(Index number) const {
    return locate<G>(lesser<Index>(number, count<G>() - Vec));
  }

  // The port that varies along Own, which is m or n.
  template <int Own, int Dot = 0>
  using Operand = conditional_t<Own == m, Left, conditional_t<Dot == 0, Right, Right2>>;

  template <int Own, int Dot = 0>
  KG_DEVICE const auto& operand() const {
    if constexpr (Own == m) {
      return left;
    } else if constexpr (Dot == 0) {
      return right;
    } else {
      return right_2;
    }
  }

  template <int Own, int Dot, typename Batch, typename Across, typename Depth>
  KG_DEVICE auto site(const Batch& matrix, const Across& own, const Depth& depth) const {
    if constexpr (is_paired) {
      return operand<Own, Dot>().at(matrix, own, depth.whole, depth.place);
    } else {
      return operand<Own, Dot>().at(matrix, own, depth);
    }
  }

  template <int Own, typename Batch, typename Depth>
  KG_DEVICE f32 scale(const Batch& matrix, Index number, const Depth& depth) const {
    if constexpr (Own == m && exists<LeftScale>) {
      return left_scale.at(matrix, locate_within<m>(number), depth).template run<k, 1>()[0];
    } else if constexpr (Own == n && exists<RightScale>) {
      return right_scale.at(matrix, locate_within<n>(number), depth).template run<k, 1>()[0];
    } else {
      return 1;
    }
  }

  // Parts vary slowest in the grid. `block` becomes this block's number within its part.
  KG_DEVICE Part<Index> part_of(u32& block) const {
    const u32 each = gridDim.x / u32(parts.count);
    const Index number = blockIdx.x / each, first = number * parts.depth;
    block = blockIdx.x % each;
    return {number, first, first + lesser(parts.depth, count<k>() - first)};
  }

  KG_DEVICE Sum* partial(Index part, int dot, Index matrix, Index row, Index column) const {
    const i64 plane = (i64(part) * dots + dot) * count<batch>() + matrix;
    return static_cast<Sum*>(parts.scratch) + (plane * count<m>() + row) * count<n>() + column;
  }

  template <int Along, int Vec>
  KG_DEVICE void finish(Index matrix, Index row, Index column,
                        const Lanes<Sum, Vec> (&sums)[dots]) const {
    result.at(locate<batch>(matrix), locate<m>(row), locate<n>(column))
        .template run<Along, Vec>(sums);
  }

  // Takes a part's sums for Vec results that exist.
  template <int Along, int Vec>
  KG_DEVICE void put(Index part, Index matrix, Index row, Index column,
                     const Lanes<Sum, Vec> (&sums)[dots]) const {
    if (parts.count == 1) return finish<Along>(matrix, row, column, sums);
    const i64 step = Along == n ? 1 : i64(count<n>()) * (Along == m ? 1 : count<m>());
    #pragma unroll
    for (int dot = 0; dot < dots; ++dot) {
      Sum* first = partial(part, dot, matrix, row, column);
      #pragma unroll
      for (int lane = 0; lane < Vec; ++lane) first[lane * step] = sums[dot][lane];
    }
  }
};

template <typename Space, typename Left, typename Right, typename Right2, typename Result,
          typename LeftScale = Absent, typename RightScale = Absent>
KG_DEVICE auto of(const Space& space, Parts<typename Space::Index> parts, const Left& left,
                  const Right& right, const Right2& right_2, const Result& result,
                  const LeftScale& left_scale = {}, const RightScale& right_scale = {}) {
  return Product<Space, Left, Right, Right2, Result, LeftScale, RightScale>{
      space, parts, left, right, right_2, result, left_scale, right_scale};
}

// The same as the members, with no need for the word `template`.
template <int G, typename P>
KG_DEVICE auto count(const P& product) {
  return product.template count<G>();
}
template <int G, typename P>
KG_DEVICE auto locate(const P& product, typename P::Index number) {
  return product.template locate<G>(number);
}
template <int G, int Vec = 1, typename P>
KG_DEVICE auto locate_within(const P& product, typename P::Index number) {
  return product.template locate_within<G, Vec>(number);
}

template <typename P, int G>
using PointOf = Point<P::Space::template rank<G>, typename P::Index>;

// Each thread adds up the parts of Vec results along n. Only a small product has parts.
template <int Vec, typename P>
KG_DEVICE void merge(const P& product) {
  using Sum = typename P::Sum;
  const u32 rows = product.template count<m>(), columns = product.template count<n>();
  const u32 number = (blockIdx.x * blockDim.x + threadIdx.x) * Vec, line = number / columns;
  const u32 matrix = line / rows, row = line % rows, column = number % columns;
  if (matrix >= product.template count<batch>()) return;
  Lanes<Sum, Vec> sums[P::dots] = {};
  #pragma unroll 4
  for (int part = 0; part < product.parts.count; ++part) {
    #pragma unroll
    for (int dot = 0; dot < P::dots; ++dot) {
      const auto partial = load<Vec>(product.partial(part, dot, matrix, row, column));
      #pragma unroll
      for (int lane = 0; lane < Vec; ++lane) sums[dot][lane] = plus(sums[dot][lane], partial[lane]);
    }
  }
  product.template finish<n>(matrix, row, column, sums);
}

}  // namespace kg::product
