// The ceiling for a kernel that memory holds back: each thread moves 16 bytes.
struct alignas(16) Piece {
  unsigned words[4];
};

__global__ void plain_copy(const Piece* __restrict__ from, Piece* __restrict__ to) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  to[i] = from[i];
}
