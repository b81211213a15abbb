// kgen:e724fe37a92c3581 (a checksum: kgen build will not overwrite edits without --force)
// A matrix in shared memory as the copy engine writes it and the tensor cores read it.
#pragma once

#include "warpgroup.cuh"

namespace kg {

// The columns are cut into panels of 128 bytes, or 64 or 32 if that does not divide them. A panel
// holds all the rows, and is one box of a tensor map whose swizzle is `panel_bytes`. Each row's
// 16-byte chunks are permuted so that eight rows' chunks of one column lie in different banks.
template <typename T, int Rows, int Columns>
struct alignas(1024) SwizzledTile {
  using Element = T;
  static constexpr int rows = Rows, columns = Columns;
  static constexpr int row_bytes = Columns * sizeof(T), bytes = Rows * row_bytes;
  static constexpr int panel_bytes = row_bytes % 128 == 0 ? 128 : row_bytes % 64 == 0 ? 64 : 32;
  static constexpr int panel_columns = panel_bytes / sizeof(T), panels = Columns / panel_columns;
  static_assert(row_bytes % 32 == 0 && Rows % 8 == 0);

  u8 memory[bytes];

  // Where a box goes. `row` is a multiple of 8.
  KG_DEVICE void* panel(int number, int row = 0) {
    return memory + (number * Rows + row) * panel_bytes;
  }

  KG_DEVICE T* at(u32 row, u32 column) {
    const u32 shift = row * panel_bytes / 128 % (panel_bytes / 16) * 16;
    const u32 within = (column % panel_columns * u32(sizeof(T))) ^ shift;
    return reinterpret_cast<T*>(memory + (column / panel_columns * Rows + row) * panel_bytes +
                                within);
  }
};

// A warp stores four 8 x 8 matrices of 16-bit elements. Lane l gives the address of row l % 8 of
// matrix l / 8, and holds in words[i] elements 2 * (l % 4) and the next of matrix i's row l / 4.
#ifdef KG_HOST_SHIM
namespace twin {

struct MatrixRow {
  void* address;
  const u32* words;
};

inline void store_matrices(MatrixRow* const* lanes) {
  for (int lane = 0; lane < 32; ++lane) {
    Pack<u32, 4>& row = *static_cast<Pack<u32, 4>*>(lanes[lane]->address);
    for (int word = 0; word < 4; ++word) {
      row.words[word] = lanes[lane % 8 * 4 + word]->words[lane / 8];
    }
  }
}

}  // namespace twin

inline void store_matrices(void* row, const u32 (&words)[4]) {
  twin::MatrixRow mine{row, words};
  kg_host::together<twin::MatrixRow, twin::store_matrices>(mine);
}
#else
KG_DEVICE void store_matrices(void* row, const u32 (&words)[4]) {
  asm volatile("stmatrix.sync.aligned.m8n8.x4.shared.b16 [%0], {%1, %2, %3, %4};"
               :
               : "r"(shared_address(row)), "r"(words[0]), "r"(words[1]), "r"(words[2]),
                 "r"(words[3]));
}
#endif

}  // namespace kg
