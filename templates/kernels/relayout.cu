// Copies an array from any strides to any others, one element for each thread.
#include "kg/shape.cuh"

template <typename Word, int Rank>
__global__ void relayout(const Word* from, Word* to, kg::Shape<Rank, kg::i64> shape,
                         kg::Strides<Rank, kg::i64> from_strides,
                         kg::Strides<Rank, kg::i64> to_strides) {
  const kg::i64 number = kg::i64(blockIdx.x) * blockDim.x + threadIdx.x;
  if (number >= shape.count) return;
  const auto point = shape.locate(number);
  to[point.offset(to_strides)] = from[point.offset(from_strides)];
}
