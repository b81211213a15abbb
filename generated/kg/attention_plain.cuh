// kgen:2033f44bd4ca12d7 (a checksum: kgen build will not overwrite edits without --force)
// Attention in the formula's own arithmetic, with no tensor cores: any types, depth and width.
//
// Sixteen threads share Rows queries. Each has every sixteenth key of a tile, and then Columns
// of the values, in runs of four. Wider values take several blocks, which each redo the scores.
// Ports are read Vec lanes at a time.
#pragma once

#include "attention_survey.cuh"

namespace kg::attention {

template <int Rows, int Columns, int Vec, typename F>
class Plain {
  using Index = typename F::Index;
  using Real = typename F::Real;

 public:
  static constexpr int threads = 128, team = 16;
  static constexpr int tile_queries = threads / team * Rows, tile_keys = 64;
  static constexpr int tile_values = team * Columns;

  KG_DEVICE static void run(const F& f, void* scratch, Index splits) {
    const Index slices = greater<Index>(f.template tiles<values>(tile_values), 1);
    const Share<Index> share(blockIdx.x / slices, f.template tiles<queries>(tile_queries), splits);
    Plain block(f, share, blockIdx.x % slices * tile_values);
    KeyTiles<F, tile_queries, tile_keys> tiles(f, scratch, share);
    for (auto tile = tiles.next(); tile.exists(); tile = tiles.next()) {
      block.weigh(tile, NumbersBelow<F::dots>());
      if (f.template count<values>() > 0) block.add_values(tile);
    }
    block.finish(share, {f, after_survey<tile_queries, tile_keys>(f, scratch), splits});
  }

 private:
  static constexpr int own_keys = tile_keys / team, slab = 32, value_slab = 16;

  // Rows are padded to keep neighbours in different banks.
  template <typename Sum>
  struct alignas(16) Operands {
    Sum query[tile_queries][slab + 4], key[tile_keys][slab + 4];
  };
  template <typename Sum>
  struct Products {
    Sum of[Rows][own_keys];
  };
  template <int... Dots>
  KG_FUNCTION static constexpr int widest(Numbers<Dots...>) {
    return (sizeof(Real) | ... | sizeof(typename F::Score::template Given<Dots>)) & 8 ? 8 : 4;
  }
  struct alignas(16) Shared {
    Real weights[tile_queries][tile_keys + 4];
    u8 staged[sizeof(Operands<unsigned_of_size<widest(NumbersBelow<F::dots>())>>)];
  };
  static_assert(sizeof(Shared::staged) >= sizeof(Real) * value_slab * tile_values);

  KG_DEVICE Plain(const F& formula, const Share<Index>& share, Index first_column)
      : f(formula),
        item(formula.template locate<batch>(share.item)),
        first_query(share.query_tile * tile_queries),
        first_value(first_column) {}

  KG_DEVICE static Shared& shared() {
    __shared__ Shared memory;
    return memory;
  }

  // A part of a port's matrix, with zeros past its edges.
  template <int Down, int Across, int Width, typename T, int Height, int Pitch, typename Port>
  KG_DEVICE void stage(T (&to)[Height][Pitch], const Port& port, Index top, Index left) const {
    constexpr int runs = Width / Vec, count = Height * runs,
                  turns = (count + threads - 1) / threads;
    constexpr int batched = turns < 4 ? turns : 4;
    static_assert(turns % batched == 0 && (turns == 1 || count % threads == 0));
    const Index height = f.template count<Down>() - top, width = f.template count<Across>() - left;
    // With no branch before them, several loads are in flight together.
    #pragma unroll 1
    for (int done = threadIdx.x; done < count; done += batched * threads) {
      Lanes<typename Port::template Handed<>, Vec> found[batched];
      #pragma unroll
      for (int turn = 0; turn < batched; ++turn) {
        const int row = (done + turn * threads) / runs,
                  column = (done + turn * threads) % runs * Vec;
        const auto across = f.template locate<Across>(left + (column < width ? column : 0));
        found[turn] =
            port.at(item, f.template nearest<Down>(top + row), across).template run<Across, Vec>();
      }
      #pragma unroll
      for (int turn = 0; turn < batched; ++turn) {
        const int row = (done + turn * threads) / runs,
                  column = (done + turn * threads) % runs * Vec;
        const bool is_inside = row < height && column < width;
        Lanes<T, Vec> run;
        #pragma unroll
        for (int lane = 0; lane < Vec; ++lane)
          run[lane] = is_inside ? cast<T>(found[turn][lane]) : T(0);
        store(&to[row][column], run);
      }
    }
  }

  template <int Dot>
  KG_DEVICE auto multiply(Index first_key) const {
    using Sum = typename F::Score::template Given<Dot>;
    auto& staged = *reinterpret_cast<Operands<Sum>*>(shared().staged);
    const Index length = f.template count<depth + Dot>();
    Products<Sum> products{};
    for (Index done = 0; done < length; done += slab) {
      __syncthreads();
      stage<queries, depth + Dot, slab>(staged.query, get<Dot>(f.query), first_query, done);
      stage<keys, depth + Dot, slab>(staged.key, get<Dot>(f.key), first_key, done);
      __syncthreads();
      for (int at = 0; at < slab && done + at < length; at += 4) {
        Pack<Sum, 4> right[own_keys];
        #pragma unroll
        for (int key = 0; key < own_keys; ++key)
          right[key] = load<4>(&staged.key[member() + key * team][at]);
        #pragma unroll
        for (int row = 0; row < Rows; ++row) {
          const auto left = load<4>(&staged.query[first_row() + row][at]);
          #pragma unroll
          for (int step = 0; step < 4 * own_keys; ++step) {
            const int key = step % own_keys, lane = step / own_keys;
            products.of[row][key] += left[lane] * right[key][lane];
          }
        }
      }
    }
    return products;
  }

  template <int... Dots>
  KG_DEVICE void weigh(KeyTile<Index> tile, Numbers<Dots...>) {
    [[maybe_unused]] const auto dots = tuple(multiply<Dots>(tile.first)...);
    __syncwarp();  // the team is done with the last tile's weights
    #pragma unroll
    for (int row = 0; row < Rows; ++row) {
      const auto query = f.template nearest<queries>(first_query + first_row() + row);
      Real scores[own_keys], top = -inf<Real>;
      bool is_open[own_keys];
      #pragma unroll
      for (int key = 0; key < own_keys; ++key) {
        const Index number = tile.first + member() + key * team;
        const auto point = f.template nearest<keys>(number);
        is_open[key] =
            !tile.is_mixed || (number < f.template count<keys>() &&
                               f.is_open(item, query, point, get<Dots>(dots).of[row][key]...));
        scores[key] = f.unscaled(item, query, point, get<Dots>(dots).of[row][key]...) * f.factor;
        if (is_open[key]) top = fmax(top, scores[key]);
      }
      if constexpr (F::has_softmax) {
        for (int flip = 1; flip < team; flip *= 2) top = fmax(top, __shfl_xor_sync(~0u, top, flip));
        const Real shrink = tallies[row].raise(top);
        #pragma unroll
        for (int column = 0; column < Columns; ++column) sums[row][column] *= shrink;
      }
      #pragma unroll
      for (int key = 0; key < own_keys; ++key) {
        const Real weight = F::has_softmax ? tallies[row].weight(scores[key]) : scores[key];
        if (is_open[key]) tallies[row].total += weight;
        shared().weights[first_row() + row][member() + key * team] =
            is_open[key] ? F::open(weight) : F::closed;
      }
    }
  }

  KG_DEVICE void add_values(KeyTile<Index> tile) {
    auto& staged = *reinterpret_cast<Real(*)[value_slab][tile_values]>(shared().staged);
    const int length = lesser<Index>(f.template count<keys>() - tile.first, tile_keys);
    for (int done = 0; done < length; done += value_slab) {
      __syncthreads();
      stage<keys, values, tile_values>(staged, f.value, tile.first + done, first_value);
      __syncthreads();
      #pragma unroll 1
      for (int key = 0; key < value_slab; key += 4) {
        tile.is_mixed ? add_four<true>(done + key, staged + key)
                      : add_four<false>(done + key, staged + key);
      }
    }
  }

  template <bool IsMixed>
  KG_DEVICE void add_four(int first_key, const Real (*staged)[tile_values]) {
    Pack<Real, 4> weights[Rows];
    #pragma unroll
    for (int row = 0; row < Rows; ++row)
      weights[row] = load<4>(&shared().weights[first_row() + row][first_key]);
    #pragma unroll
    for (int step = 0; step < Columns; ++step) {
      const int key = step / (Columns / 4), column = step % (Columns / 4) * 4;
      const auto run = load<4>(&staged[key][place_of(column)]);
      #pragma unroll
      for (int row = 0; row < Rows; ++row) {
        if (IsMixed && F::is_closed(weights[row][key])) continue;
        #pragma unroll
        for (int lane = 0; lane < 4; ++lane)
          sums[row][column + lane] += weights[row][key] * run[lane];
      }
    }
  }

  KG_DEVICE void finish(const Share<Index>& share, const Parts<F>& parts) {
    #pragma unroll
    for (int row = 0; row < Rows; ++row) {
      Tally<Real> tally = F::has_softmax ? tallies[row] : Tally<Real>{0, 0};
      for (int flip = 1; flip < team; flip *= 2) {
        tally.total += __shfl_xor_sync(~0u, tally.total, flip);
      }
      const Index number = first_query + first_row() + row;
      if (number >= f.template count<queries>()) continue;
      const auto query = f.template locate<queries>(number);
      const auto ending = f.end(item, query, tally);
      #pragma unroll
      for (int column = 0; column < Columns; ++column) {
        const Index place = first_value + place_of(column);
        if (share.splits == 1) {
          f.write(item, query, place, F::single(sums[row][column]), ending);
          continue;
        }
        Real* part = parts.sums(share.item, number, share.split);
        if (place == 0) parts.tally(part) = tally;
        if (place < parts.width) part[place] = sums[row][column];
      }
    }
  }

  KG_DEVICE static int member() { return threadIdx.x % team; }
  KG_DEVICE static int place_of(int column) {
    return (column / 4 * team + member()) * 4 + column % 4;
  }
  KG_DEVICE static int first_row() { return threadIdx.x / team * Rows; }

  const F& f;
  const typename F::template At<batch> item;
  const Index first_query, first_value;
  Tally<Real> tallies[Rows];
  Real sums[Rows][Columns] = {};
};

template <int Rows, int Columns, int Vec, typename F>
KG_DEVICE void plain(const F& f, void* scratch, typename F::Index splits) {
  Plain<Rows, Columns, Vec, F>::run(f, scratch, splits);
}

}  // namespace kg::attention
