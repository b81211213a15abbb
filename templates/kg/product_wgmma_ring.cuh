// The stages in shared memory through which the wgmma product's operands pass.
#pragma once

#include "pipeline.cuh"
#include "product_wgmma_plan.cuh"
#include "wgmma.cuh"

namespace kg::hopper {

// One step of `Edge` rows or columns, laid as it is in global memory.
template <typename T, int Edge, Feed How>
using OperandTile = conditional_t<How == Feed::across_k, SwizzledTile<T, step_depth<T>, Edge>,
                                  SwizzledTile<T, Edge, step_depth<T>>>;

template <Feed How, typename Operand>
KG_DEVICE auto matrix_of(const Operand& tile, int first, int quarter) {
  if constexpr (How == Feed::across_k) {
    return wgmma::by_columns(tile, first, quarter);
  } else {
    return wgmma::by_rows(tile, first, quarter);
  }
}

// The two right operands of a gate lie side by side in one tile, and are multiplied as one.
template <typename Plan, typename P>
struct Ring {
  using Place = Turn<Plan::stages>;
  static constexpr int width = P::dots * Plan::tile_n, depth = step_depth<typename P::LeftElement>;

  struct Stage {
    OperandTile<typename P::LeftElement, Plan::tile_m, Plan::left> left;
    OperandTile<typename P::RightElement, width, Plan::right> right;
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
