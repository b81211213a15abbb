// kgen:581966e704c544ed (a checksum: kgen build will not overwrite edits without --force)
// Puts a launch's axes in the order that suits it, and states what dispatch may ask about it,
// exactly as kgen/runtime/facts.py does.
#pragma once

#include "host_space.h"
#include "host_stage.h"

namespace kg::host {

// One that is compiled in. A size of -1 is whatever the call makes it.
template <int Tensors, int Rank>
struct Layout {
  i64 shape[Rank];
  i64 strides[Tensors][Rank];
};

struct TensorFacts {
  i64 size, address, step, cross_step, pitch, cross_pitch, row_length;
  bool loaded, written, flat, repeated, indexed, varies, sliding, has_taps;
};

struct PositionFacts {
  i64 step;
};

// The launch of a stage that has work to do, and no list.
template <typename Stage>
class Work {
  static constexpr int kSlots = Stage::Call::kSlots, kOperands = Stage::kMostOperands;
  using Line = typename Space<kSlots, kOperands>::Line;

 public:
  i64 rank = 0, count = 0, inner = 0, cross = 0, reach = 0, trips = 1;
  Bounded<TensorFacts, kOperands> tensors;
  Bounded<PositionFacts, kOperands> positions;
  TensorFacts lead = {};

  Space<kSlots, kOperands> space;
  Space<kMaxRank, kOperands> group;  // the dimensions of `...`, if the stage loops over it

  KG_OUT_OF_LINE explicit Work(const Stage& stage) : stage_(stage) {
    arrange();
    arrange_group();
    state_facts();
  }

  template <int Tensors, int Rank>
  KG_OUT_OF_LINE Work(const Stage& stage, const Layout<Tensors, Rank>& layout) : stage_(stage) {
    i64 left_to_call = stage.count;
    for (const i64 size : layout.shape) left_to_call /= maximum(size, 1);
    for (int axis = 0; axis < Rank; ++axis) {
      Line& line = space.lines.add({});
      line.extent = layout.shape[axis] < 0 ? left_to_call : layout.shape[axis];
      for (int t = 0; t < Tensors; ++t) line.steps[t] = layout.strides[t][axis];
    }
    state_facts();
  }

  template <typename T>
  T* data(int t) const { return reinterpret_cast<T*>(stage_.address(t)); }

  // Its strides along its named indexed axes, and then along `...` if that is one.
  KG_OUT_OF_LINE AnyStrides<kSlots> indexed(int t) const {
    AnyStrides<kSlots> strides;
    for (const Axis axis : stage_.operands[t].indexed) {
      if (axis.id != kGroup) strides.along.add(own_stride(t, axis.id));
    }
    strides.unpadded = strides.along.size();
    if (!has_group(stage_.operands[t].indexed)) return strides;
    for (const auto& line : group.lines) strides.along.add(line.steps[t]);
    return strides;
  }

 private:
  static constexpr i64 kLeastTileExtent = 16;

  static bool has_group(const typename Stage::AxisList& axes) {
    return any(axes, [](Axis axis) { return axis.id == kGroup; });
  }

  i64 own_stride(int t, int axis) const {
    return stage_.buffer(t).strides[Stage::Call::slot_of(axis)];
  }

  void arrange() {
    const auto& operands = stage_.operands;
    for (const int slot : stage_.slots) {
      Line line;
      line.extent = stage_.call.extent(slot);
      for (int i = 0; i < operands.size(); ++i) line.steps[i] = operands[i].strides[slot];
      if (!operands[stage_.lead].is_indexed()) line.order = abs(line.steps[stage_.lead]);
      if (line.extent != 1) space.insert(line);
    }
    space.merge();
    if (space.rank() == 0) {
      for (i64& step : space.lines.add({}).steps) step = 1;
    }
    const bool is_indexed = any(operands, [](const auto& operand) { return operand.is_indexed(); });
    if (!is_indexed && stage_.loops.size() == 0) place_cross_axis();
  }

  // A tile spans the last two axes, so the fastest axis of an input that disagrees goes there.
  void place_cross_axis() {
    for (int t = 0; t < stage_.tensors; ++t) {
      if (!(stage_.operands[t].use & kLoaded) || abs(space.step(t)) <= 1) continue;
      for (int axis = 0; axis < space.rank(); ++axis) {
        const Line& line = space.lines[axis];
        if (line.steps[t] != 1 || minimum(line.extent, space.inner()) < kLeastTileExtent) continue;
        return space.lines.move(axis, space.rank() - 2);
      }
    }
  }

  void arrange_group() {
    if (!has_group(stage_.loops)) return;
    const i64 size = stage_.call.size(kGroup);
    for (const int slot : stage_.call.slots({kGroup})) {
      if (size == 0 || stage_.call.extent(slot) == 1) continue;
      auto& line = group.lines.add({});
      line.extent = stage_.call.extent(slot);
      for (int t = 0; t < stage_.tensors; ++t) {
        if (has_group(stage_.operands[t].indexed)) line.steps[t] = stage_.buffer(t).strides[slot];
      }
    }
    group.merge();
    if (group.rank() == 0) group.lines.add({}).extent = size;
  }

  void state_facts() {
    rank = space.rank(), count = space.count(), inner = space.inner(), cross = space.cross();
    reach = maximum(count, stage_.magnitude);
    for (int i = 0; i < stage_.operands.size(); ++i) {
      const bool is_tensor = i < stage_.tensors;
      reach = maximum(reach, space.span(i, is_tensor ? indexed_span(i) : 0));
      if (is_tensor) tensors.add(facts_of(i));
      if (!is_tensor) positions.add({space.step(i)});
    }
    lead = tensors[stage_.lead];
    for (const Axis axis : stage_.loops) trips = capped_product(trips, stage_.call.size(axis.id));
  }

  i64 indexed_span(int t) const {
    i64 span = 0;
    for (const int slot : stage_.call.slots(stage_.operands[t].indexed)) {
      span += abs(stage_.buffer(t).strides[slot]) * (stage_.call.extent(slot) - 1);
    }
    return span;
  }

  // Whether the operand, or where it is read, changes along the last axis.
  bool moves(int i) const { return space.step(i) != 0 || jumps(i) || slides(i); }
  bool jumps(int i) const {
    return any(stage_.operands[i].depends, [&](int source) { return moves(source); });
  }
  bool slides(int i) const {
    return stage_.operands[i].slides != kNone && moves(stage_.operands[i].slides);
  }

  TensorFacts facts_of(int t) const {
    const auto& operand = stage_.operands[t];
    TensorFacts facts{};
    facts.size = stage_.buffer(t).view.element_bytes;
    facts.address = i64(reinterpret_cast<u64>(stage_.address(t)) % kVectorBytes);
    facts.loaded = operand.use & kLoaded;
    facts.written = operand.use & kWritten;
    facts.step = space.step(t);
    facts.cross_step = rank > 1 ? space.lines[space.rank() - 2].steps[t] : 0;
    facts.pitch = space.pitch(t, space.rank() - 1);
    facts.cross_pitch = space.pitch(t, space.rank() - 2);
    facts.indexed = operand.is_indexed();
    facts.varies = jumps(t) || slides(t);
    facts.has_taps = operand.has_taps;
    facts.flat = !facts.indexed;
    i64 stride_if_flat = count;
    for (const Line& line : space.lines) {
      stride_if_flat /= line.extent;
      facts.flat &= line.extent == 1 || line.steps[t] == stride_if_flat;
      facts.repeated |= line.steps[t] == 0;
    }
    if (!facts.indexed) return facts;

    const int row = operand.indexed.last().id;
    facts.sliding = slides(t) && !jumps(t) && facts.step == 0 && own_stride(t, row) == 1;
    facts.row_length = facts.sliding ? stage_.call.size(row) : 0;
    for (const int slot : stage_.call.slots(operand.indexed)) {
      if (facts.sliding && slot == Stage::Call::slot_of(row)) continue;
      facts.pitch = gcd(facts.pitch, stage_.buffer(t).strides[slot]);
    }
    return facts;
  }

  const Stage& stage_;
};

}  // namespace kg::host
