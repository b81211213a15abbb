// kgen:fbde7bb7e1d875ea (a checksum: kgen build will not overwrite edits without --force)
// One stage of a call: where its operands start and how they move, as in kgen/runtime/steps.py.
#pragma once

#include "host_call.h"

namespace kg::host {

enum Use { kLoaded = 1, kWritten = 2, kUpdated = kLoaded | kWritten };

// How far a position goes for each position along one of the stage's axes.
struct Step {
  int axis;
  Number length;
};

// Its operands are its tensors, in the order of the kernel's pointers, and then its positions.
template <typename CallType, int MostOperands>
class Stage {
 public:
  using Call = CallType;
  using AxisList = typename Call::AxisList;
  static constexpr int kMostOperands = MostOperands;

  struct Operand {
    int buffer = kNone, use = 0;
    i64 offset = 0, strides[Call::kSlots] = {};  // in elements
    AxisList indexed;                            // the kernel finds the position along these
    Bounded<int, MostOperands> depends;          // from these operands
    int slides = kNone;                          // and through a window that moves with this one
    bool has_taps = false, is_per_row = false;

    bool is_indexed() const { return indexed.size() > 0; }
  };

  const Call& call;
  Bounded<int, Call::kSlots> slots;
  Bounded<Operand, MostOperands> operands;
  int tensors = 0, lead = 0, joined = kNone;
  AxisList loops, row;
  bool has_checks = false, is_algorithm = false, is_repeated = false;
  i64 count = 1, magnitude = 0;
  kgen_status status = KGEN_OK;  // why it cannot run, which matters only if it has work to do

  KG_OUT_OF_LINE Stage(const Call& call, const AxisList& axes)
      : call(call), slots(call.slots(axes)) {
    for (const int slot : slots) count = capped_product(count, call.extent(slot));
    require(count < greatest<i64>, KGEN_BAD_SHAPE);
  }

  KG_OUT_OF_LINE void require_inside(int axis, Number low, Number high, Number when = true) {
    const Number inside = !when || (0 <= low && high < call.size(axis));
    require(inside.exists(), KGEN_BAD_VALUE);
    require(inside.holds(), KGEN_BAD_INDEX);
  }

  // The kernel's own index arithmetic goes as far as this.
  KG_OUT_OF_LINE void reach(Number most) {
    require(most.exists(), KGEN_BAD_VALUE);
    const Number capped = minimum(most, greatest<i64>);
    magnitude = maximum(magnitude, capped.as<i64>());
  }

  KG_OUT_OF_LINE Stage& add(int buffer, Use use) {
    Operand& operand = operands.add({});
    operand.buffer = buffer, operand.use = use;
    for (const int slot : slots) operand.strides[slot] = call.buffers[buffer].strides[slot];
    ++tensors;
    return *this;
  }

  void add_position(int axis) { operands.add({}).strides[Call::slot_of(axis)] = 1; }

  // These three say how the last operand is seen along axes that do not just line up by name.
  KG_OUT_OF_LINE Stage& map(int axis, Number start, std::initializer_list<Step> steps = {}) {
    Operand& operand = operands.last();
    const i64 own = call.buffers[operand.buffer].strides[Call::slot_of(axis)];
    advance(operand.offset, start, own);
    if (has(Call::slot_of(axis))) advance(operand.strides[Call::slot_of(axis)], -1, own);
    for (const Step& step : steps) {
      if (call.size(step.axis) <= 1) continue;
      advance(operand.strides[Call::slot_of(step.axis)], step.length, own);
    }
    return *this;
  }

  KG_OUT_OF_LINE Stage& index(const AxisList& axes, std::initializer_list<int> depends = {}) {
    Operand& operand = operands.last();
    operand.indexed = axes, operand.depends = depends;
    for (const int slot : call.slots(axes)) {
      if (has(slot)) advance(operand.strides[slot], -1, call.buffers[operand.buffer].strides[slot]);
    }
    return *this;
  }

  void slide(int position, bool has_taps) {
    operands.last().slides = position, operands.last().has_taps = has_taps;
  }

  void per_row() { operands.last().is_per_row = true; }

  // Last of all, for each loop that the host runs it in.
  void repeat(Number steps) {
    is_repeated = true;
    run_only_if(steps > 0);
  }

  void run_only_if(Number condition) {
    if (!condition.holds()) count = 0;
  }

  // For the count of a stage that has results to write even if its rows are empty.
  KG_OUT_OF_LINE i64 count_over(const AxisList& axes) {
    i64 product = 1;
    for (const int slot : call.slots(axes)) product = capped_product(product, call.extent(slot));
    return product;
  }

  kgen_status status_if_run() const { return count == 0 ? kgen_status(KGEN_OK) : status; }

  const typename Call::Buffer& buffer(int operand) const {
    return call.buffers[operands[operand].buffer];
  }

  char* address(int operand) const {
    const View& view = buffer(operand).view;
    return view.data + operands[operand].offset * view.element_bytes;
  }

 private:
  bool has(int slot) const {
    return any(slots, [&](int own) { return own == slot; });
  }

  void require(bool holds, kgen_status otherwise) {
    if (status == KGEN_OK && !holds) status = otherwise;
  }

  // It wraps, since nothing bounds the steps of a stage that will not run.
  void advance(i64& offset, Number steps, i64 stride) {
    require(steps.integral(), KGEN_BAD_VALUE);
    offset = i64(u64(offset) + u64(steps.integer()) * u64(stride));
  }
};

}  // namespace kg::host
