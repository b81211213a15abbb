// kgen:998721b3ff6c2059 (a checksum: kgen build will not overwrite edits without --force)
// The text of wgmma for each width and type. Inline PTX must name every register, so macros build
// the lists. Use it through wgmma.cuh.
#pragma once

#include "pack.cuh"

namespace kg::wgmma::detail {

template <int N>
struct Instruction;

#define KG_EIGHT(c, i)                                                                       \
  c(sums[i]), c(sums[i + 1]), c(sums[i + 2]), c(sums[i + 3]), c(sums[i + 4]), c(sums[i + 5]), \
      c(sums[i + 6]), c(sums[i + 7])

#define KG_TEXT_16 "%0, %1, %2, %3, %4, %5, %6, %7"
#define KG_TEXT_32 KG_TEXT_16 ", %8, %9, %10, %11, %12, %13, %14, %15"
#define KG_TEXT_48 KG_TEXT_32 ", %16, %17, %18, %19, %20, %21, %22, %23"
#define KG_TEXT_64 KG_TEXT_48 ", %24, %25, %26, %27, %28, %29, %30, %31"
#define KG_TEXT_80 KG_TEXT_64 ", %32, %33, %34, %35, %36, %37, %38, %39"
#define KG_TEXT_96 KG_TEXT_80 ", %40, %41, %42, %43, %44, %45, %46, %47"
#define KG_TEXT_112 KG_TEXT_96 ", %48, %49, %50, %51, %52, %53, %54, %55"
#define KG_TEXT_128 KG_TEXT_112 ", %56, %57, %58, %59, %60, %61, %62, %63"
#define KG_TEXT_144 KG_TEXT_128 ", %64, %65, %66, %67, %68, %69, %70, %71"
#define KG_TEXT_160 KG_TEXT_144 ", %72, %73, %74, %75, %76, %77, %78, %79"
#define KG_TEXT_176 KG_TEXT_160 ", %80, %81, %82, %83, %84, %85, %86, %87"
#define KG_TEXT_192 KG_TEXT_176 ", %88, %89, %90, %91, %92, %93, %94, %95"
#define KG_TEXT_208 KG_TEXT_192 ", %96, %97, %98, %99, %100, %101, %102, %103"
#define KG_TEXT_224 KG_TEXT_208 ", %104, %105, %106, %107, %108, %109, %110, %111"
#define KG_TEXT_240 KG_TEXT_224 ", %112, %113, %114, %115, %116, %117, %118, %119"
#define KG_TEXT_256 KG_TEXT_240 ", %120, %121, %122, %123, %124, %125, %126, %127"

#define KG_SUMS_16(c) KG_EIGHT(c, 0)
#define KG_SUMS_32(c) KG_SUMS_16(c), KG_EIGHT(c, 8)
#define KG_SUMS_48(c) KG_SUMS_32(c), KG_EIGHT(c, 16)
#define KG_SUMS_64(c) KG_SUMS_48(c), KG_EIGHT(c, 24)
#define KG_SUMS_80(c) KG_SUMS_64(c), KG_EIGHT(c, 32)
#define KG_SUMS_96(c) KG_SUMS_80(c), KG_EIGHT(c, 40)
#define KG_SUMS_112(c) KG_SUMS_96(c), KG_EIGHT(c, 48)
#define KG_SUMS_128(c) KG_SUMS_112(c), KG_EIGHT(c, 56)
#define KG_SUMS_144(c) KG_SUMS_128(c), KG_EIGHT(c, 64)
#define KG_SUMS_160(c) KG_SUMS_144(c), KG_EIGHT(c, 72)
#define KG_SUMS_176(c) KG_SUMS_160(c), KG_EIGHT(c, 80)
#define KG_SUMS_192(c) KG_SUMS_176(c), KG_EIGHT(c, 88)
#define KG_SUMS_208(c) KG_SUMS_192(c), KG_EIGHT(c, 96)
#define KG_SUMS_224(c) KG_SUMS_208(c), KG_EIGHT(c, 104)
#define KG_SUMS_240(c) KG_SUMS_224(c), KG_EIGHT(c, 112)
#define KG_SUMS_256(c) KG_SUMS_240(c), KG_EIGHT(c, 120)

// `flags` scale and transpose the operands, for the types that allow it.
#define KG_ISSUE(n, types, c, left, right, adds, flags, ...)                            \
  asm volatile("{ .reg .pred adds; setp.ne.u32 adds, " adds ", 0;\n"                    \
               "  wgmma.mma_async.sync.aligned.m64n" #n types " {" KG_TEXT_##n "}, " left \
               ", " right ", adds" flags "; }"                                          \
               : KG_SUMS_##n(c)                                                         \
               : __VA_ARGS__)

#define KG_BY_TYPE(n, left, right, adds, turns, ...)                                        \
  if constexpr (is_same<A, f16>) {                                                          \
    KG_ISSUE(n, "k16.f32.f16.f16", "+f", left, right, adds, ", 1, 1" turns, __VA_ARGS__);   \
  } else if constexpr (is_same<A, bf16>) {                                                  \
    KG_ISSUE(n, "k16.f32.bf16.bf16", "+f", left, right, adds, ", 1, 1" turns, __VA_ARGS__); \
  } else if constexpr (is_same<A, f32>) {                                                   \
    KG_ISSUE(n, "k8.f32.tf32.tf32", "+f", left, right, adds, ", 1, 1", __VA_ARGS__);        \
  } else if constexpr (is_same<A, i8>) {                                                    \
    KG_ISSUE(n, "k32.s32.s8.s8", "+r", left, right, adds, "", __VA_ARGS__);                 \
  } else if constexpr (is_same<A, u8>) {                                                    \
    KG_ISSUE(n, "k32.s32.u8.s8", "+r", left, right, adds, "", __VA_ARGS__);                 \
  } else if constexpr (is_same<A, f8e4m3>) {                                                \
    KG_ISSUE(n, "k32.f32.e4m3.e4m3", "+f", left, right, adds, ", 1, 1", __VA_ARGS__);       \
  } else {                                                                                  \
    KG_ISSUE(n, "k32.f32.e5m2.e4m3", "+f", left, right, adds, ", 1, 1", __VA_ARGS__);       \
  }

// The numbers are those of the operands that follow the sums.
#define KG_WGMMA(n, i0, i1, i2, i3, i4, i5, i6)                                                 \
  template <>                                                                                   \
  struct Instruction<n> {                                                                       \
    template <typename A, int TurnA, int TurnB, typename Sum>                                   \
    static KG_DEVICE void from_shared(Sum* sums, u64 a, u64 b, u32 adds) {                      \
      KG_BY_TYPE(n, "%" #i0, "%" #i1, "%" #i2, ", %" #i3 ", %" #i4, "l"(a), "l"(b), "r"(adds),  \
                 "n"(TurnA), "n"(TurnB))                                                        \
    }                                                                                           \
    template <typename A, int TurnB, typename Sum>                                              \
    static KG_DEVICE void from_registers(Sum* sums, const u32* a, u64 b, u32 adds) {            \
      KG_BY_TYPE(n, "{%" #i0 ", %" #i1 ", %" #i2 ", %" #i3 "}", "%" #i4, "%" #i5, ", %" #i6,    \
                 "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "l"(b), "r"(adds), "n"(TurnB))     \
    }                                                                                           \
  };

KG_WGMMA(16, 8, 9, 10, 11, 12, 13, 14)
KG_WGMMA(32, 16, 17, 18, 19, 20, 21, 22)
KG_WGMMA(48, 24, 25, 26, 27, 28, 29, 30)
KG_WGMMA(64, 32, 33, 34, 35, 36, 37, 38)
KG_WGMMA(80, 40, 41, 42, 43, 44, 45, 46)
KG_WGMMA(96, 48, 49, 50, 51, 52, 53, 54)
KG_WGMMA(112, 56, 57, 58, 59, 60, 61, 62)
KG_WGMMA(128, 64, 65, 66, 67, 68, 69, 70)
KG_WGMMA(144, 72, 73, 74, 75, 76, 77, 78)
KG_WGMMA(160, 80, 81, 82, 83, 84, 85, 86)
KG_WGMMA(176, 88, 89, 90, 91, 92, 93, 94)
KG_WGMMA(192, 96, 97, 98, 99, 100, 101, 102)
KG_WGMMA(208, 104, 105, 106, 107, 108, 109, 110)
KG_WGMMA(224, 112, 113, 114, 115, 116, 117, 118)
KG_WGMMA(240, 120, 121, 122, 123, 124, 125, 126)
KG_WGMMA(256, 128, 129, 130, 131, 132, 133, 134)

}  // namespace kg::wgmma::detail
