// kgen:087c9c25822d638e (a checksum: kgen build will not overwrite edits without --force)
// The stages in shared memory through which the wgmma product's operands pass.
#pragma once

#include "pipeline.cuh"
#include "product_wgmma_plan.cuh"
#include "wgmma.cuh"

namespace kg::hopper {

// One step of `Edge` rows or columns, laid as it is in global memory.
template <typename T, int Edge, Feed How>
using OperandTile = conditional_t<lies_across(How), SwizzledTile<T, step_depth<T>, Edge>,
                                  SwizzledTile<T, Edge, step_depth<T>>>;

template <Feed How, typename Operand>
KG_DEVICE auto matrix_of(const Operand& tile, int first, int quarter) {
  if constexpr (lies_across(How)) {
    return wgmma::by_columns(tile, first, quarter);
  } else {
    return wgmma::by_rows(tile, first, quarter);
  }
}

// The two right operands of a gate lie side by side in one tile, and are multiplied as one.
template <typename Plan, typename P>
struct Ring {
  using Place = Turn<Plan::stages>;
  static constexpr int width = P::dots * Plan::tile_n, depth = step_depth<element_of<P, m>>;

  struct Stage {
    OperandTile<element_of<P, m>, Plan::tile_m, Plan::left> left;
    OperandTile<element_of<P, n>, width, Plan::right> right;
  };

  Stage stages[Plan::stages];
};

// What goes with the stages. A step's scale is the product of the left and the right one.
template <typename Plan, typename P>
struct Controls {
  Pipeline<Plan::stages> pipeline;
  f32 scales[Plan::stages][P::is_scaled ? Plan::tile_m : 1];
};

}  // namespace kg::hopper
