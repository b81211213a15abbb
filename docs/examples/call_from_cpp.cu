// Calls the catalogue's elu on a transposed matrix, with no Python, and checks the result.
// docs/cpp.md has the command that builds it.
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <vector>

#include "elu.h"

static void check(cudaError_t error) {
  if (error == cudaSuccess) return;
  std::fprintf(stderr, "CUDA: %s\n", cudaGetErrorString(error));
  std::exit(1);
}

int main() {
  constexpr int rows = 200, columns = 300, count = rows * columns;
  constexpr size_t bytes = count * sizeof(float);
  constexpr double alpha = 0.5;

  std::vector<float> input(count), output(count);
  for (int i = 0; i < count; ++i) input[i] = 8.0f * i / count - 4.0f;

  float *x_data, *y_data;
  cudaStream_t stream;
  check(cudaMalloc(&x_data, bytes));
  check(cudaMalloc(&y_data, bytes));
  check(cudaStreamCreate(&stream));
  check(cudaMemcpyAsync(x_data, input.data(), bytes, cudaMemcpyHostToDevice, stream));

  // x is stored column by column. y has no strides, so it is dense, row by row.
  const int64_t sizes[] = {rows, columns}, x_strides[] = {1, rows};
  const kgen_tensor x = {x_data, KGEN_F32, 2, sizes, x_strides};
  const kgen_tensor y = {y_data, KGEN_F32, 2, sizes, nullptr};

  const kgen_status status = kgen_elu_launch(&x, &y, alpha, /*scale=*/1.0, /*input_scale=*/1.0,
                                             /*workspace=*/nullptr, 0, stream);
  if (status != KGEN_OK) {
    std::fprintf(stderr, "elu: %s\n", kgen_status_text(status));
    return 1;
  }
  check(cudaMemcpyAsync(output.data(), y_data, bytes, cudaMemcpyDeviceToHost, stream));
  check(cudaStreamSynchronize(stream));

  for (int i = 0; i < count; ++i) {
    const double value = input[i % columns * rows + i / columns];
    const double wanted = value > 0 ? value : alpha * std::expm1(value);
    if (!(std::fabs(output[i] - wanted) <= 1e-6 * std::fabs(wanted))) {
      std::fprintf(stderr, "element %d is %g, but should be %g\n", i, output[i], wanted);
      return 1;
    }
  }
  std::printf("all %d elements are right\n", count);

  check(cudaStreamDestroy(stream));
  check(cudaFree(x_data));
  check(cudaFree(y_data));
}
