// kgen:99265a8ef84aae1a (a checksum: kgen build will not overwrite edits without --force)
// The two spaces of a stage whose threads reduce rows together, and what dispatch may ask about
// them, exactly as kgen/runtime/rows.py has it.
#pragma once

#include "host_space.h"
#include "host_stage.h"
#include "rows.cuh"

namespace kg::host {

struct RowTensorFacts {
  i64 size, step, outer_step, grain, lag;
  bool moves, flat;
};

// These two become whatever a kernel takes.
template <int MostAxes>
struct AnyRowStrides {
  AnyStrides<MostAxes> outer, row;

  template <int OuterRank, int Rank, typename Index>
  operator RowStrides<OuterRank, Rank, Index>() const { return {outer, row}; }
};

struct Unsplit {
  template <typename Index>
  operator Split<Index>() const { return {0, 1, 0}; }
};

template <typename Stage>
class RowWork {
  static constexpr int kSlots = Stage::Call::kSlots, kOperands = Stage::kMostOperands;

 public:
  i64 outer_rank = 0, rank = 0, rows = 0, length = 0, count = 0, outer_inner = 0, reach = 0;
  i64 inner = 0, grain = 1;
  Bounded<RowTensorFacts, kOperands> tensors;
  RowTensorFacts lead = {}, anchor = {};

  Space<kSlots, kOperands> outer, row;

  KG_OUT_OF_LINE RowWork(const Stage& stage, int anchor_place, bool keeps_order) : stage_(stage) {
    arrange(outer, false, true);
    arrange(row, true, !keeps_order);
    outer_rank = outer.rank(), rank = row.rank(), rows = outer.count(), length = row.count();
    count = capped_product(rows, length), inner = row.inner(), outer_inner = outer.inner();
    reach = maximum(maximum(count, rows), stage.magnitude);
    for (int i = 0; i < stage.operands.size(); ++i) {
      const bool is_tensor = i < stage.tensors;
      reach = maximum(reach, row.span(i, outer.span(i, is_tensor ? indexed_span(i) : 0)));
      if (is_tensor) tensors.add(facts_of(i, anchor_place));
    }
    lead = tensors[stage.lead], anchor = tensors[anchor_place];
    if (lead.step == 1) grain = gcd(lead.grain, row.inner());
  }

  template <typename T>
  T* data(int t) const { return reinterpret_cast<T*>(stage_.address(t)); }

  AnyRowStrides<kSlots> strides(int i) const { return {outer.strides(i), row.strides(i)}; }

  KG_OUT_OF_LINE AnyStrides<kSlots> indexed(int t) const {
    AnyStrides<kSlots> found;
    for (const int slot : stage_.call.slots(stage_.operands[t].indexed)) {
      found.along.add(stage_.buffer(t).strides[slot]);
    }
    return found;
  }

 private:
  void arrange(Space<kSlots, kOperands>& space, bool is_row, bool follows_lead) {
    const auto row_slots = stage_.call.slots(stage_.row);
    bool is_empty = false;
    for (const int slot : stage_.slots) {
      if (any(row_slots, [&](int own) { return own == slot; }) != is_row) continue;
      typename Space<kSlots, kOperands>::Line line;
      line.extent = stage_.call.extent(slot);
      for (int i = 0; i < stage_.operands.size(); ++i) {
        line.steps[i] = stage_.operands[i].strides[slot];
      }
      const i64 distance = abs(line.steps[stage_.lead]);
      if (follows_lead) line.order = distance == 0 ? greatest<i64> : distance;
      if (line.extent != 1) space.insert(line);
      is_empty |= line.extent == 0;
    }
    if (is_empty) space.lines.cut_to(0);
    space.merge();
    if (space.rank() == 0) space.lines.add({}).extent = !is_empty;
  }

  i64 indexed_span(int t) const {
    i64 span = 0;
    for (const int slot : stage_.call.slots(stage_.operands[t].indexed)) {
      span += abs(stage_.buffer(t).strides[slot]) * maximum(stage_.call.extent(slot) - 1, 1);
    }
    return span;
  }

  i64 size(int t) const { return stage_.buffer(t).view.element_bytes; }
  i64 start(int t) const {
    return i64(reinterpret_cast<u64>(stage_.address(t)) % kVectorBytes) / size(t);
  }

  RowTensorFacts facts_of(int t, int other) const {
    const auto& operand = stage_.operands[t];
    RowTensorFacts facts{};
    facts.size = size(t);
    facts.moves = !operand.is_indexed() && !operand.is_per_row;
    facts.step = facts.moves ? row.step(t) : 0;
    facts.flat = facts.moves;
    i64 stride_if_flat = 1;
    for (int axis = row.rank() - 1; axis >= 0; --axis) {
      facts.flat &= row.lines[axis].steps[t] == stride_if_flat;
      stride_if_flat = capped_product(stride_if_flat, row.lines[axis].extent);
    }
    facts.outer_step = outer.step(t);
    facts.grain = gcd(16, start(t)), facts.lag = gcd(16, start(t) - start(other));
    const auto note = [&](const auto& line) {
      facts.grain = gcd(facts.grain, line.steps[t]);
      facts.lag = gcd(facts.lag, line.steps[t] % 16 - line.steps[other] % 16);
    };
    for (const auto& line : outer.lines) note(line);
    for (int axis = 0; axis + 1 < row.rank(); ++axis) note(row.lines[axis]);
    return facts;
  }

  const Stage& stage_;
};

}  // namespace kg::host
