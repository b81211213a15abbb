// kgen:b91e28fbcb232eca (a checksum: kgen build will not overwrite edits without --force)
// How the wgmma product divides its work: into tiles, among blocks, and among a block's consumers.
#pragma once

#include "product.cuh"
#include "tma.cuh"
#include "warpgroup.cuh"

namespace kg::hopper {

using product::batch, product::m, product::n, product::k, product::pieces, product::Part;

inline constexpr int warp_rows = 16;

// How an operand reaches shared memory: see product_wgmma_feeds.cuh. Boxes have k or the other
// group contiguous. Copies need an address for each row of a step, or else for each 16 bytes.
enum class Feed { along_k, across_k, by_rows, by_chunks, formula_along_k, formula_across_k };

KG_FUNCTION constexpr bool is_boxed(Feed feed) { return feed <= Feed::across_k; }
KG_FUNCTION constexpr bool is_computed(Feed feed) { return feed >= Feed::formula_along_k; }
KG_FUNCTION constexpr bool lies_across(Feed feed) {
  return feed == Feed::across_k || feed == Feed::formula_across_k;
}
KG_FUNCTION constexpr bool is_copied(Feed feed) { return !is_boxed(feed) && !is_computed(feed); }

// Where sums go: through the result port and shared memory to the copy engine; through the port
// alone, in pairs or singly; or to scratch, as one part of a split k.
enum class Exit { boxes, pairs, singles, parts };

// The two consumers share each tile, or else take tiles in turn, so that one multiplies while the
// other finishes. The blocks of a cluster take neighbouring tiles, and share one operand's loads.
template <int TileM, int TileN, bool TakesTurns, int ClusterM, int ClusterN, int Producers,
          int Stages, int Left, int Right, int LeftVec, int RightVec, int Bunch, int Out,
          int BoxColumns>
struct Plan {
  static constexpr int tile_m = TileM, tile_n = TileN, stages = Stages;
  static constexpr int cluster_m = ClusterM, cluster_n = ClusterN, cluster = ClusterM * ClusterN;
  static constexpr bool takes_turns = TakesTurns;
  static constexpr Feed left = Feed(Left), right = Feed(Right);
  // An operand's formula is run on this many elements, with a bunch of runs in flight.
  static constexpr int left_vec = LeftVec, right_vec = RightVec, bunch = Bunch;
  static constexpr Exit exit = Exit(Out);
  // A warp finishes a piece of its rows at a time: their loads are in flight together.
  static constexpr int piece = exit == Exit::boxes ? BoxColumns : 32;

  static constexpr int producers = Producers, consumers = 2;
  static constexpr int threads = (producers + consumers) * warpgroup::threads;
  static constexpr int consumers_of_tile = TakesTurns ? 1 : consumers;
  static constexpr int slabs = TileM / consumers_of_tile / 64;  // of 64 rows, for each consumer
  static constexpr bool copies = is_copied(left) || is_copied(right);
  static constexpr bool computes = is_computed(left) || is_computed(right);
  static constexpr int producer_registers = copies || computes ? 88 : 40;
  static constexpr int consumer_registers = Producers == 2 ? 168 : copies || computes ? 208 : 232;
  static_assert((ClusterM == 1 || ClusterN == 1) && Stages % Producers == 0);
};

// The type in which the operand that varies along Own is multiplied.
template <typename P, int Own>
using element_of =
    conditional_t<Own == m, product::element_t<typename P::LeftElement, typename P::RightElement>,
                  product::element_t<typename P::RightElement, typename P::LeftElement>>;

struct Maps {
  const TensorMap &left, &right, &right_2, &result;
};

// A stage holds one step: 128 bytes of k.
template <typename T>
inline constexpr int step_depth = 128 / sizeof(T);

// The copy engine is slow to fill in zeros, so a tile that would hang over the end is moved back,
// and writes only what lies from its own row and column on.
template <typename Index>
struct Tile {
  Index matrix, row, column, own_row, own_column;
  Part<Index> part;
};

// Blocks stay for the whole launch, and take tiles in an order that keeps those in flight close
// together, for the L2 cache's sake: down a band of rows, then across, and back along the next.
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

  template <int Group, int Edge, int Unit>
  KG_DEVICE Index moved_back(Index first) const {
    const Index last = pieces(product.template count<Group>(), Unit) * Unit - Edge;
    return lesser(first, greater<Index>(last, 0));
  }

  // A cluster's last tile may have no rows or columns of its own.
  KG_DEVICE Tile<Index> operator[](Count number) const {
    const Count place = number / parts(), rank = blockIdx.x % Plan::cluster;
    const Count which = place / (band * columns), within = place % (band * columns);
    const Count height = lesser(band, rows - which * band);
    const Count row = which * band + within % height;
    const Count column = which % 2 ? columns - 1 - within / height : within / height;
    const Index top = (row % down * Plan::cluster_m + rank % Plan::cluster_m) * Plan::tile_m;
    const Index left = (column * Plan::cluster_n + rank % Plan::cluster_n) * Plan::tile_n;
    return {Index(row / down), moved_back<m, Plan::tile_m, warp_rows>(top),
            moved_back<n, Plan::tile_n, Plan::piece>(left), top, left, part(number)};
  }
};

// Tensor maps have a third dimension whose stride is 16 bytes. So any matrix that the port finds,
// broadcast or picked by `.at`, is a coordinate; and one that is outside reads as zeros.
template <typename Port, typename Site>
KG_DEVICE int matrix_coordinate(const Port& port, const Site& first) {
  const auto* start = first.address();
  return start ? int(u64(start - port.base()) * sizeof *start / 16) : -1;
}

}  // namespace kg::hopper
