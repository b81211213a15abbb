// Stores a block's slices. Peeled rows of a contiguous tensor share 32-byte sectors with the rows
// beside them, and a sector that is written in parts costs more than a whole one. So the Access
// `repacked` lays the block's elements out in shared memory, and stores whole sectors from there.
#pragma once

#include "slice.cuh"

namespace kg {
namespace detail {

// How many of the lead's elements come before a peeled slice.
template <int Vec, typename T, int Rank, typename Index>
KG_DEVICE Index elements_before(Index number, const T* lead, const Shape<Rank, Index>& shape) {
  const Divisor<Index>& per_row = shape.radices[Rank - 1];
  const Index row = per_row.quotient(number);
  const i64 start = lesser<i64>(i64(row) * shape.inner, shape.count);
  const Index column = (number - row * per_row.value) * Vec - skew<Vec>(lead + start);
  return Index(lesser<i64>(start + lesser(greater<Index>(column, 0), shape.inner), shape.count));
}

}  // namespace detail

// For the lead. Every thread of the block calls it.
template <Access Mode, int Threads, typename T, int Items, int Vec, int Rank, typename Index,
          Cut How>
KG_DEVICE void store_all(T* lead, const Strides<Rank, Index>& strides,
                         const Slice<Vec, Rank, Index, How> (&slices)[Items],
                         const Lanes<T, Vec> (&lanes)[Items]) {
  if constexpr (Mode != Access::repacked) {
    #pragma unroll
    for (int item = 0; item < Items; ++item) {
      if (slices[item].exists) store<Mode>(lead, strides, slices[item], lanes[item]);
    }
  } else {
    constexpr int per_sector = 32 / sizeof(T), per_block = Threads * Items;
    __shared__ Pack<T, Vec> packs[per_block + per_sector / Vec];
    T* elements = reinterpret_cast<T*>(packs);

    const Shape<Rank, Index>& shape = *slices[0].shape;
    const Index number = Index(blockIdx.x) * per_block;
    const Index first = detail::elements_before<Vec>(number, lead, shape);
    const int begin = skew<per_sector>(lead + first);
    const Index origin = first - begin;
    const int end = int(detail::elements_before<Vec>(number + per_block, lead, shape) - origin);
    #pragma unroll
    for (int item = 0; item < Items; ++item) {
      if (!slices[item].exists) continue;
      store<Access::aligned>(elements - origin, strides, slices[item], lanes[item]);
    }
    __syncthreads();

    // The whole packs, and then one thread for each element on either side of them.
    const int thread = int(threadIdx.x), head = (begin + Vec - 1) / Vec, tail = end / Vec;
    #pragma unroll
    for (int item = 0; item <= Items; ++item) {
      const int pack = item * Threads + thread;
      if (pack < head || pack >= tail) continue;
      *reinterpret_cast<Pack<T, Vec>*>(lead + origin + pack * Vec) = packs[pack];
    }
    if (thread < 2 * Vec) {
      const int element = thread < Vec ? (head - 1) * Vec + thread : (tail - 1) * Vec + thread;
      const bool is_own = thread < Vec || tail >= head;
      if (is_own && element >= begin && element < end) lead[origin + element] = elements[element];
    }
  }
}

}  // namespace kg
