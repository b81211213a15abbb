// kgen:a7f9d5d9e41b1ca5 (a checksum: kgen build will not overwrite edits without --force)
/* The types that every generated launcher shares. Plain C99; needs no CUDA header.
 * Programs are compiled against this file, so no layout or number in it ever changes. */
#ifndef KGEN_ABI_H
#define KGEN_ABI_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The same type as cudaStream_t and CUstream. NULL is the default stream. */
typedef struct CUstream_st* kgen_stream;

typedef int32_t kgen_dtype;
enum {
  KGEN_BOOL = 1,
  KGEN_I8 = 2,
  KGEN_I16 = 3,
  KGEN_I32 = 4,
  KGEN_I64 = 5,
  KGEN_U8 = 6,
  KGEN_U16 = 7,
  KGEN_U32 = 8,
  KGEN_U64 = 9,
  KGEN_F8E4M3 = 10,
  KGEN_F8E5M2 = 11,
  KGEN_F16 = 12,
  KGEN_BF16 = 13,
  KGEN_F32 = 14,
  KGEN_F64 = 15,
  KGEN_C64 = 16, /* a real part and then an imaginary one, aligned to the whole */
  KGEN_C128 = 17
};

/* A view of device memory. The struct and its two arrays are read during the call only. */
typedef struct kgen_tensor {
  void* data; /* the element whose indices are all 0; may be NULL if there is none */
  kgen_dtype dtype;
  int32_t rank;           /* 0 to 16 */
  const int64_t* sizes;   /* `rank` of them */
  const int64_t* strides; /* in elements, of any sign; NULL for dense, in C order */
} kgen_tensor;

/* A scalar whose type is a type variable. Make one with kgen_float, kgen_int or kgen_uint. */
typedef struct kgen_scalar {
  kgen_dtype dtype; /* KGEN_F64, KGEN_I64 or KGEN_U64 */
  union {
    double f64;
    int64_t i64;
    uint64_t u64;
  } as;
} kgen_scalar;

static inline kgen_scalar kgen_float(double value) {
  kgen_scalar scalar = {KGEN_F64, {value}};
  return scalar;
}

static inline kgen_scalar kgen_int(int64_t value) {
  kgen_scalar scalar = {KGEN_I64, {0}};
  scalar.as.i64 = value;
  return scalar;
}

static inline kgen_scalar kgen_uint(uint64_t value) {
  kgen_scalar scalar = {KGEN_U64, {0}};
  scalar.as.u64 = value;
  return scalar;
}

/* After any status but KGEN_OK and KGEN_CUDA_ERROR, nothing has been written or queued. */
typedef int32_t kgen_status;
enum {
  KGEN_OK = 0,
  KGEN_NULL_ARGUMENT = 1,
  KGEN_BAD_DTYPE = 2,
  KGEN_BAD_SHAPE = 3,
  KGEN_BAD_LAYOUT = 4,
  KGEN_BAD_VALUE = 5,
  KGEN_OVERLAP = 6,
  KGEN_SMALL_WORKSPACE = 7,
  KGEN_NOT_BUILT = 8,
  KGEN_CUDA_ERROR = 9,
  KGEN_BAD_INDEX = 10
};

static inline const char* kgen_status_text(kgen_status status) {
  switch (status) {
    case KGEN_OK:
      return "success";
    case KGEN_NULL_ARGUMENT:
      return "a required pointer is NULL";
    case KGEN_BAD_DTYPE:
      return "the op does not take these dtypes";
    case KGEN_BAD_SHAPE:
      return "the ranks or sizes do not match the op's declarations";
    case KGEN_BAD_LAYOUT:
      return "a tensor is misaligned, reaches too far, or is not in the op's pinned layout";
    case KGEN_BAD_VALUE:
      return "a scalar is out of range, or a condition of the op does not hold";
    case KGEN_OVERLAP:
      return "a written tensor or the workspace overlaps memory that it must not";
    case KGEN_SMALL_WORKSPACE:
      return "the workspace is too small; ask the op's workspace_size function";
    case KGEN_NOT_BUILT:
      return "the op was not built for these constants; list them under 'build' in its spec";
    case KGEN_CUDA_ERROR:
      return "CUDA refused a launch or a copy; cudaGetLastError() says why";
    case KGEN_BAD_INDEX:
      return "the scalars or sizes give a position that is outside its axis";
    default:
      return "unknown status";
  }
}

#endif
