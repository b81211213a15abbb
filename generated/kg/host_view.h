// kgen:51130eabca7a8b35 (a checksum: kgen build will not overwrite edits without --force)
// A tensor argument, checked on its own.
#pragma once

#include "host_dtypes.h"
#include "host_integers.h"

namespace kg::host {

constexpr int kMaxRank = 16;
constexpr u64 kVectorBytes = 16;

// A tensor whose sizes and strides have been checked, so that its offsets fit 64 bits.
struct View {
  char* data;
  i64 element_bytes;
  int rank;
  i64 count;
  i64 sizes[kMaxRank];
  i64 strides[kMaxRank];  // in elements; 0 where the size is 1
  i64 before, bytes;      // it lies within `bytes` bytes that start `before` bytes below `data`

  u64 first() const { return reinterpret_cast<u64>(data) - u64(before); }
  bool meets(u64 start, u64 size) const {
    return count > 0 && size > 0 && first() < start + size && start < first() + u64(bytes);
  }

  // Points it at room for a copy, which is aligned as it is. That starts at `next` or soon after.
  void relocate(u64& next) {
    if (count == 0) return;
    next += (first() - next) % kVectorBytes;
    data = reinterpret_cast<char*>(next + u64(before));
    next += u64(bytes);
  }
};

inline kgen_status read_view(const kgen_tensor& tensor, View& view) {
  view = {};
  view.data = static_cast<char*>(tensor.data);
  view.element_bytes = element_bytes(tensor.dtype);
  view.rank = tensor.rank;
  if (view.element_bytes == 0) return KGEN_BAD_DTYPE;
  if (view.rank < 0 || view.rank > kMaxRank) return KGEN_BAD_SHAPE;
  if (view.rank > 0 && !tensor.sizes) return KGEN_NULL_ARGUMENT;

  constexpr i128 kMost = greatest<i64>;
  i128 dense = 1, before = 0, bytes = view.element_bytes;
  bool empty = false;
  for (int d = view.rank - 1; d >= 0; --d) {
    const i64 size = view.sizes[d] = tensor.sizes[d];
    view.strides[d] = size <= 1 ? 0 : tensor.strides ? tensor.strides[d] : i64(dense);
    empty |= size == 0;
    if (size < 0 || (dense *= maximum(size, 1)) > kMost) return KGEN_BAD_SHAPE;
  }
  if (empty) {
    for (i64& stride : view.strides) stride = 0;
    return KGEN_OK;
  }
  for (int d = 0; d < view.rank; ++d) {
    const i128 reach = i128(view.strides[d]) * (view.sizes[d] - 1);
    if (reach > kMost || reach < -kMost) return KGEN_BAD_LAYOUT;
    bytes += (reach < 0 ? -reach : reach) * view.element_bytes;
    before += (reach < 0 ? -reach : 0) * view.element_bytes;
  }
  if (!view.data) return KGEN_NULL_ARGUMENT;
  if (bytes > kMost || reinterpret_cast<u64>(view.data) % view.element_bytes) {
    return KGEN_BAD_LAYOUT;
  }
  view.count = i64(dense), view.before = i64(before), view.bytes = i64(bytes);
  return KGEN_OK;
}

}  // namespace kg::host
