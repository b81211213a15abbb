// What the twins of hardware units know of the running block. runtime.cpp defines the functions.
#pragma once

#include "abi.h"

namespace kg_host {
namespace {

constexpr unsigned kMaxThreads = 1024;
constexpr Size kMaxDynamicBytes = 227 << 10;
constexpr Size kDynamicMargin = 1024;  // watched for writes past the end

alignas(1024) char dynamic_shared[kMaxDynamicBytes + kDynamicMargin];

unsigned current_thread();
bool is_in_dynamic_shared(Size offset, Size bytes);
void together(Place place, void* brought, WarpWork work);
void fault(const char* problem);

// Where a byte of shared memory goes under a swizzle of 32, 64 or 128 bytes, or of 0 for none.
Size swizzled(Size offset, Size width) {
  return width ? offset ^ (offset >> 3 & (width - 16)) : offset;
}

}  // namespace
}  // namespace kg_host
