// Sums rows in two launches, with each thing that a method can ask of the host.
#include "kg/ports.cuh"
#include "kg/shared.cuh"

struct alignas(64) Map {
  kg::u64 words[16];
};

template <typename Space, typename XReach, typename YReach>
struct sums_ports;

template <typename I, int RankM, int RankK, typename XReach, typename YReach>
struct sums_ports<kg::Space<I, RankM, RankK>, XReach, YReach> {
  using Space = kg::Space<I, RankM, RankK>;
  using Index = I;
  const float* x;
  float* y;
  double scale;
  kg::Shape<RankM, Index> m;
  kg::Shape<RankK, Index> k;
  kg::Strides<RankM + RankK, Index> x_strides, y_strides;

  KG_DEVICE Index offset(const Index* strides, Index row, Index column) const {
    Index sum = 0;
    for (int d = 0; d < RankM; ++d) sum += m.locate(row).along[d] * strides[d];
    for (int d = 0; d < RankK; ++d) sum += k.locate(column).along[d] * strides[RankM + d];
    return sum;
  }
};

// A block for each row. Its sum passes through the last word of shared memory.
template <typename Ports, int Words, typename Index = typename Ports::Index>
__global__ void sums_part(const Ports ports, void* scratch, Index part, Index parts) {
  volatile float& sum = kg::dynamic_shared<float>()[Words - 1];
  sum = 0;
  for (Index column = part; column < ports.k.count; column += parts) {
    sum = sum + ports.x[ports.offset(ports.x_strides.along, blockIdx.x, column)];
  }
  static_cast<float*>(scratch)[blockIdx.x * parts + part] = sum;
}

template <typename Ports, typename Index = typename Ports::Index>
__global__ void sums_merge(const Ports ports, void* scratch, Index parts) {
  float sum = 0;
  for (Index part = 0; part < parts; ++part) {
    sum += static_cast<float*>(scratch)[blockIdx.x * parts + part];
  }
  ports.y[ports.offset(ports.y_strides.along, blockIdx.x, 0)] = float(ports.scale) * sum;
}

// The row comes by way of its tensor map alone.
template <typename Ports>
__global__ void sums_mapped(const __grid_constant__ Map map, const Ports ports) {
#ifdef KG_HOST_SHIM
  const float* row = reinterpret_cast<const float*>(map.words[0] + blockIdx.x * map.words[6]);
#else
  const float* row = kg::dynamic_shared<float>();
  const kg::u32 box = kg::shared_address(row), barrier = box + 256;
  asm volatile(
      "{ .reg .pred done;"
      "mbarrier.init.shared::cta.b64 [%1], 1;"
      "fence.proxy.async;"
      "mbarrier.arrive.expect_tx.shared::cta.b64 _, [%1], 256;"
      "cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes"
      " [%0], [%2, {0, %3}], [%1];"
      "mbarrier.try_wait.parity.shared::cta.b64 done, [%1], 0, 1000000000;"
      "@!done trap; }" ::"r"(box), "r"(barrier), "l"(&map), "r"(blockIdx.x)
      : "memory");
#endif
  float sum = 0;
  for (int column = 0; column < ports.k.count; ++column) sum += row[column];
  ports.y[ports.offset(ports.y_strides.along, blockIdx.x, 0)] = float(ports.scale) * sum;
}
