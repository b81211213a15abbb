// kgen:2748e7cf18f11367 (a checksum: kgen build will not overwrite edits without --force)
// A warp's matrix instructions, from sm_80 on: ldmatrix and mma.sync. All 32 lanes call them.
//
// A product takes 16 rows by 8 columns, 32 bytes deep. With g = lane / 4 and t = lane % 4:
//   a.words[i]  is row g + 8 * (i % 2), and the 4 bytes of depth from 16 * (i / 2) + 4 * t
//   b.words[i]  is column g, and the 4 bytes of depth from 16 * i + 4 * t
//   sums[i]     is row g + 8 * (i / 2), column 2 * t + i % 2
#pragma once

#include "shared.cuh"

#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 800
#error "tensor cores need -arch=sm_80 or later; for an H100, -arch=sm_90a"
#endif

#ifdef KG_HOST_SHIM
#include "mma_twin.cuh"
#endif

namespace kg::mma {

template <int Words>
struct Fragment {
  u32 words[Words];
};
using A = Fragment<4>;
using B = Fragment<2>;

template <typename T>
inline constexpr int depth = 32 / sizeof(T);

template <typename T>
using sum_t = conditional_t<is_float<T>, f32, i32>;

// Two neighbours along the depth, as one word of a fragment.
template <typename T>
KG_DEVICE u32 pair(f32 first, f32 second) {
  static_assert(sizeof(T) == 2);
  return make_pack<T, 2>([&](int lane) { return T(lane ? second : first); }).words[0];
}

// A product of f32 drops the low 13 bits of each, so they are rounded off first, ties away from 0.
// Not by cvt.rna, after which a NaN whose payload is in those bits counts as infinity.
KG_DEVICE u32 round_to_tf32(u32 bits) {
  return (bits & 0x7fffffff) > 0x7f800000 ? 0x7fffe000 : (bits + 0x1000) & ~0x1fffu;
}

// The same for a fragment of T, if that is f32.
template <typename T, int Words>
KG_DEVICE void round_off(Fragment<Words>& fragment) {
  if constexpr (is_same<T, f32>) {
    #pragma unroll
    for (int i = 0; i < Words; ++i) fragment.words[i] = round_to_tf32(fragment.words[i]);
  }
}

// Four matrices of 8 by 8 halfwords. Lane 8 * i + r passes the address of row r of matrix i, and
// each lane's word i is the pair at row g, columns 2 * t and 2 * t + 1 of it, or of its transpose.
template <bool Transposed = false>
KG_DEVICE Fragment<4> load_matrices(const void* shared_row) {
  Fragment<4> f;
#ifndef KG_HOST_SHIM
  const u32 address = shared_address(shared_row);
  if constexpr (Transposed) {
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(f.words[0]), "=r"(f.words[1]), "=r"(f.words[2]), "=r"(f.words[3])
                 : "r"(address)
                 : "memory");
  } else {
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(f.words[0]), "=r"(f.words[1]), "=r"(f.words[2]), "=r"(f.words[3])
                 : "r"(address)
                 : "memory");
  }
#else
  twin::Load load{f.words, shared_row};
  kg_host::together<twin::Load, twin::load_matrices<Transposed>>(load);
#endif
  return f;
}

#define KG_MMA(shape_and_types, sum)                                                          \
  asm("mma.sync.aligned." shape_and_types                                                     \
      " {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"                      \
      : sum(sums[0]), sum(sums[1]), sum(sums[2]), sum(sums[3])                                \
      : "r"(a.words[0]), "r"(a.words[1]), "r"(a.words[2]), "r"(a.words[3]), "r"(b.words[0]), \
        "r"(b.words[1]))

// sums += a * b. The types are both f16, bf16 or f32 (taken as tf32), or any two 8-bit integers, or
// any two 8-bit floats.
template <typename Left, typename Right = Left>
KG_DEVICE void multiply(sum_t<Left> (&sums)[4], const A& a, const B& b) {
  static_assert(is_same<Left, Right> ||
                (sizeof(Left) == 1 && sizeof(Right) == 1 && is_float<Left> == is_float<Right>));
#ifdef KG_HOST_SHIM
  twin::Product product{sums, a.words, b.words};
  kg_host::together<twin::Product, twin::multiply<Left, Right>>(product);
#else
  if constexpr (is_same<Left, f16>) {
    KG_MMA("m16n8k16.row.col.f32.f16.f16.f32", "+f");
  } else if constexpr (is_same<Left, bf16>) {
    KG_MMA("m16n8k16.row.col.f32.bf16.bf16.f32", "+f");
  } else if constexpr (is_same<Left, f32>) {
    KG_MMA("m16n8k8.row.col.f32.tf32.tf32.f32", "+f");
  } else if constexpr (is_same<Left, i8> && is_same<Right, i8>) {
    KG_MMA("m16n8k32.row.col.s32.s8.s8.s32", "+r");
  } else if constexpr (is_same<Left, i8> && is_same<Right, u8>) {
    KG_MMA("m16n8k32.row.col.s32.s8.u8.s32", "+r");
  } else if constexpr (is_same<Left, u8> && is_same<Right, i8>) {
    KG_MMA("m16n8k32.row.col.s32.u8.s8.s32", "+r");
  } else if constexpr (is_same<Left, u8> && is_same<Right, u8>) {
    KG_MMA("m16n8k32.row.col.s32.u8.u8.s32", "+r");
#if __CUDA_ARCH__ >= 890
  } else if constexpr (is_same<Left, f8e4m3> && is_same<Right, f8e4m3>) {
    KG_MMA("m16n8k32.row.col.f32.e4m3.e4m3.f32", "+f");
  } else if constexpr (is_same<Left, f8e4m3> && is_same<Right, f8e5m2>) {
    KG_MMA("m16n8k32.row.col.f32.e4m3.e5m2.f32", "+f");
  } else if constexpr (is_same<Left, f8e5m2> && is_same<Right, f8e4m3>) {
    KG_MMA("m16n8k32.row.col.f32.e5m2.e4m3.f32", "+f");
  } else if constexpr (is_same<Left, f8e5m2> && is_same<Right, f8e5m2>) {
    KG_MMA("m16n8k32.row.col.f32.e5m2.e5m2.f32", "+f");
#endif
  } else {
    // f16 holds every 8-bit float, and the order of the depth is free so long as both sides agree.
    #pragma unroll
    for (int half = 0; half < 2; ++half) {
      A wide_a;
      B wide_b;
      #pragma unroll
      for (int i = 0; i < 4; ++i) {
        const Pack<Left, 4> four{{a.words[2 * half + i % 2]}};
        wide_a.words[i] = pair<f16>(four[i / 2 * 2], four[i / 2 * 2 + 1]);
      }
      const Pack<Right, 4> four{{b.words[half]}};
      wide_b = {{pair<f16>(four[0], four[1]), pair<f16>(four[2], four[3])}};
      multiply<f16>(sums, wide_a, wide_b);
    }
  }
#endif
}

#undef KG_MMA

}  // namespace kg::mma
