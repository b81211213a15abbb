// kgen:74a52f1dde439b81 (a checksum: kgen build will not overwrite edits without --force)
// The tensor cores of sm_90a. A warpgroup starts `sums[64, N] += a[64, depth] * b[N, depth]`, and
// goes on while it runs:
//
//   wgmma::begin(sums);
//   for (each step) wgmma::multiply(sums, wgmma::by_rows(a, 0, step), wgmma::by_rows(b, 0, step));
//   wgmma::commit();
//   wgmma::wait<0>(sums);
//
// N is a multiple of 16 up to 256. A thread holds N / 2 sums: `row_of` and `column_of` place them.
#pragma once

#include "swizzled_tile.cuh"
#ifndef KG_HOST_SHIM
#include "wgmma_instructions.cuh"
#endif

namespace kg::wgmma {

// One step covers 32 bytes of the reduced axis. An f32 counts as tf32: its low 13 bits are ignored.
template <typename T>
inline constexpr int depth = 32 / sizeof(T);

template <typename T>
using sum_t = conditional_t<is_integer<T>, i32, f32>;

// The type that b must have, for each type of a.
template <typename A>
using partner_t = conditional_t<is_same<A, u8>, i8, conditional_t<is_same<A, f8e5m2>, f8e4m3, A>>;

KG_DEVICE int row_of(int sum) {
  return warpgroup::thread() / 32 * 16 + threadIdx.x % 32 / 4 + (sum & 2) * 4;
}

KG_DEVICE int column_of(int sum) { return sum / 4 * 8 + threadIdx.x % 4 * 2 + sum % 2; }

// One step of an operand in shared memory.
template <typename T, bool Transposed>
struct Matrix {
  u64 descriptor;
};

// One step of `a` in registers. Word w holds row_of(2 * w), from byte w / 2 * 16 + lane % 4 * 4 of
// the step. So eight sums, narrowed to 16 bits in pairs, are a step of the next product.
template <typename T>
struct Fragment {
  u32 words[4];
};

namespace detail {

// Addresses and distances are in units of 16 bytes.
template <typename Tile>
KG_DEVICE u64 describe(const Tile& tile, u32 offset) {
  constexpr u32 swizzle = Tile::panel_bytes == 128 ? 1 : Tile::panel_bytes == 64 ? 2 : 3;
  constexpr u32 next_panel = Tile::rows * Tile::panel_bytes / 16, next_rows = Tile::panel_bytes / 2;
  const u32 start = shared_address(&tile) / 16 % (1 << 14) + (next_panel << 16);
  return u64(swizzle << 30 | next_rows) << 32 | (start + offset / 16);
}

}  // namespace detail

// From a tile whose columns are reduced: the rows from `first`, which is a multiple of 8.
template <typename T, int Rows, int Columns>
KG_DEVICE Matrix<T, false> by_rows(const SwizzledTile<T, Rows, Columns>& tile, u32 first,
                                   u32 step) {
  constexpr u32 width = SwizzledTile<T, Rows, Columns>::panel_bytes;
  return {detail::describe(tile, (step * 32 / width * Rows + first) * width + step * 32 % width)};
}

// From a tile whose rows are reduced: the columns from `first`, which starts a panel.
template <typename T, int Rows, int Columns>
KG_DEVICE Matrix<T, true> by_columns(const SwizzledTile<T, Rows, Columns>& tile, u32 first,
                                     u32 step) {
  static_assert(sizeof(T) == 2, "only 16-bit operands can be transposed");
  constexpr u32 width = SwizzledTile<T, Rows, Columns>::panel_bytes;
  return {detail::describe(tile, first * 2 * Rows + step * 16 * width)};
}

#ifdef KG_HOST_SHIM
// The twins do the work at the wait, from shared memory as it is by then.
namespace detail {

template <typename T>
inline constexpr kg_host::Element element =
    is_same<T, f16>      ? kg_host::Element::f16
    : is_same<T, bf16>   ? kg_host::Element::bf16
    : is_same<T, f32>    ? kg_host::Element::tf32
    : is_same<T, i8>     ? kg_host::Element::i8
    : is_same<T, u8>     ? kg_host::Element::u8
    : is_same<T, f8e4m3> ? kg_host::Element::e4m3
                         : kg_host::Element::e5m2;

template <int N>
struct Instruction {
  template <typename A, int TurnA, int TurnB>
  static void from_shared(void* sums, u64 a, u64 b, u32 adds) {
    kg_host::runtime->hopper->multiply(sums, N, {element<A>, TurnA, a},
                                       {element<partner_t<A>>, TurnB, b}, nullptr, adds);
  }

  template <typename A, int TurnB>
  static void from_registers(void* sums, const u32* a, u64 b, u32 adds) {
    kg_host::runtime->hopper->multiply(sums, N, {element<A>, false, 0},
                                       {element<partner_t<A>>, TurnB, b}, a, adds);
  }
};

}  // namespace detail

template <typename... Arrays>
void hold(Arrays&...) {}

template <typename... Arrays>
void begin(Arrays&...) {
  kg_host::runtime->hopper->fence_multiplies();
}

inline void commit() { kg_host::runtime->hopper->commit_multiplies(); }

template <int Pending, typename... Arrays>
void wait(Arrays&...) {
  kg_host::runtime->hopper->wait_for_multiplies({__FILE__, __LINE__, 0}, Pending);
}
#else
// Keeps the compiler from moving its own accesses to these registers past this point.
KG_DEVICE void hold(f32& sum) { asm volatile("" : "+f"(sum)::"memory"); }
KG_DEVICE void hold(i32& sum) { asm volatile("" : "+r"(sum)::"memory"); }
KG_DEVICE void hold(i64& number) { asm volatile("" : "+l"(number)::"memory"); }
KG_DEVICE void hold(u32& word) { asm volatile("" : "+r"(word)::"memory"); }

template <typename T>
KG_DEVICE void hold(Fragment<T>& fragment);

template <typename T, int Count>
KG_DEVICE void hold(T (&values)[Count]) {
  #pragma unroll
  for (int at = 0; at < Count; ++at) hold(values[at]);
}

template <typename T>
KG_DEVICE void hold(Fragment<T>& fragment) {
  hold(fragment.words);
}

// Goes before each group of multiplications, with the sums and fragments that it will use.
template <typename... Arrays>
KG_DEVICE void begin(Arrays&... registers) {
  (hold(registers), ...);
  asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
}

KG_DEVICE void commit() { asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory"); }

// Until all but the last `Pending` groups are done. It takes the sums that may then be read.
template <int Pending, typename... Arrays>
KG_DEVICE void wait(Arrays&... registers) {
  asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(Pending) : "memory");
  (hold(registers), ...);
}
#endif

// Unless it `adds`, the product replaces the sums.
template <int Count, typename A, bool TurnA, bool TurnB>
KG_DEVICE void multiply(sum_t<A> (&sums)[Count], Matrix<A, TurnA> a, Matrix<partner_t<A>, TurnB> b,
                        bool adds = true) {
  using Instruction = detail::Instruction<2 * Count>;
  Instruction::template from_shared<A, TurnA, TurnB>(sums, a.descriptor, b.descriptor, adds);
}

template <int Count, typename A, bool TurnB>
KG_DEVICE void multiply(sum_t<A> (&sums)[Count], const Fragment<A>& a,
                        Matrix<partner_t<A>, TurnB> b, bool adds = true) {
  using Instruction = detail::Instruction<2 * Count>;
  Instruction::template from_registers<A, TurnB>(sums, a.words, b.descriptor, adds);
}

}  // namespace kg::wgmma
