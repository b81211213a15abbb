// How the wgmma product divides its work: into tiles, among blocks, and among a block's consumers.
#pragma once

#include "product.cuh"
#include "tma.cuh"

namespace kg::hopper {

using product::batch, product::m, product::n, product::k, product::pieces, product::Part;

// How an operand reaches shared memory. The first two are boxes that the copy engine moves, with
// k or with the other group contiguous. In the others, threads copy 16 bytes of k at a time, and
// need an address for each row of a step, or else for each copy.
enum class Feed { along_k, across_k, by_rows, by_chunks };

// Where sums go: through the result port and shared memory to the copy engine; through the port
// alone, in pairs or singly; or to scratch, as one part of a split k.
enum class Exit { boxes, pairs, singles, parts };

// The two consumers share each tile, or else take tiles in turn, so that one multiplies while the
// other finishes. The blocks of a cluster take neighbouring tiles, and share one operand's loads.
template <int TileM, int TileN, bool TakesTurns, int ClusterM, int ClusterN, int Stages, int Left,
          int Right, int Out, int BoxColumns>
struct Plan {
  static constexpr int tile_m = TileM, tile_n = TileN, stages = Stages, box_columns = BoxColumns;
  static constexpr int cluster_m = ClusterM, cluster_n = ClusterN, cluster = ClusterM * ClusterN;
  static constexpr bool takes_turns = TakesTurns;
  static constexpr Feed left = Feed(Left), right = Feed(Right);
  static constexpr Exit exit = Exit(Out);

  static constexpr int consumers = 2, consumers_of_tile = TakesTurns ? 1 : consumers;
  static constexpr int slabs = TileM / consumers_of_tile / 64;  // of 64 rows, for each consumer
  static constexpr bool is_gathered = left == Feed::by_rows || left == Feed::by_chunks;
  static constexpr int producer_registers = is_gathered ? 88 : 40;
  static constexpr int consumer_registers = is_gathered ? 208 : 232;
  static_assert(ClusterM == 1 || ClusterN == 1);
};

struct Maps {
  const TensorMap &left, &right, &right_2, &result;
};

// A stage holds one step: 128 bytes of k.
template <typename T>
inline constexpr int step_depth = 128 / sizeof(T);

template <typename Index>
struct Tile {
  Index matrix, row, column;
  Part<Index> part;
};

// Blocks stay for the whole launch, and take tiles in an order that keeps those in flight close
// together, for the L2 cache's sake: down a band of rows, then across, and back along the next band.
// The rows of all batches are banded together, since neighbours often share an operand.
template <typename Plan, typename P>
struct TileOrder {
  using Index = typename P::Index;
  using Count = unsigned_of_size<sizeof(Index)>;

  const P& product;
  Count band, down, rows, columns;  // in clusters' tiles: rows of a band, of a matrix and of all

  KG_DEVICE TileOrder(const P& product, Index band)
      : product(product),
        band(band),
        down(pieces<Count>(product.template count<m>(), Plan::tile_m * Plan::cluster_m)),
        rows(down * product.template count<batch>()),
        columns(pieces<Count>(product.template count<n>(), Plan::tile_n * Plan::cluster_n)) {}

  KG_DEVICE Count parts() const { return Plan::exit == Exit::parts ? product.parts.count : 1; }
  KG_DEVICE Count first() const { return blockIdx.x / Plan::cluster; }
  KG_DEVICE Count stride() const { return gridDim.x / Plan::cluster; }
  KG_DEVICE Count count() const { return rows * columns * parts(); }

  KG_DEVICE Part<Index> part(Count number) const {
    const Index own = number % parts(), first = own * product.parts.depth;
    return {own, first, first + lesser(product.parts.depth, product.template count<k>() - first)};
  }

  // A cluster's last tiles may lie past the end. They are multiplied, as zeros, and not written.
  KG_DEVICE Tile<Index> operator[](Count number) const {
    const Count place = number / parts(), rank = blockIdx.x % Plan::cluster;
    const Count which = place / (band * columns), within = place % (band * columns);
    const Count height = lesser(band, rows - which * band);
    const Count row = which * band + within % height;
    const Count column = which % 2 ? columns - 1 - within / height : within / height;
    return {Index(row / down),
            Index((row % down * Plan::cluster_m + rank % Plan::cluster_m) * Plan::tile_m),
            Index((column * Plan::cluster_n + rank % Plan::cluster_n) * Plan::tile_n),
            part(number)};
  }
};

// Tensor maps have a third dimension whose stride is 16 bytes. So any matrix that the port can find,
// broadcast or picked by `.at`, is a coordinate; and one that is outside reads as zeros.
template <int Outer, int Inner, typename P, typename Port>
KG_DEVICE int matrix_coordinate(const P& product, const Port& port, typename P::Index matrix) {
  const auto site = port.at(product.template locate<batch>(matrix),
                            product.template locate<Outer>(0), product.template locate<Inner>(0));
  const auto* start = site.address();
  return start ? int(u64(start - port.base()) * sizeof *start / 16) : -1;
}

}  // namespace kg::hopper
