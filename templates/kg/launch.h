// All that a generated launcher uses. This file puts a launch's axes in the order that suits it,
// and states what dispatch may ask about it, exactly as kgen/runtime/facts.py does.
#pragma once

#include "host_call.h"
#include "shape.cuh"

namespace kg::host {

enum Use { kLoaded = 1, kWritten = 2, kUpdated = kLoaded | kWritten };

struct Operand {
  int tensor;
  Use use;
};

// One that is compiled in. A size of -1 is whatever the call makes it.
template <int Tensors, int Rank>
struct Layout {
  i64 shape[Rank];
  i64 strides[Tensors][Rank];
};

struct TensorFacts {
  i64 size, address;
  bool loaded, written, flat;
  i64 step, cross_step, pitch, cross_pitch;
};

constexpr i64 largest(std::initializer_list<u64> sizes) {
  i64 most = 0;
  for (const u64 size : sizes) most = maximum(most, i64(size));
  return most;
}

template <typename Index>
Divisor<Index> divisor(i64 value) {
  int shift = 0;
  while ((i128(1) << shift) < value) ++shift;
  const i128 multiplier = (((i128(1) << shift) - value) << (8 * sizeof(Index))) / value + 1;
  return {Index(value), Index(multiplier), Index(shift)};
}

// One stage of a call: at least one axis, the fastest last, with strides for each tensor and then
// for each position. `MostAxes` bounds how many axes it has before any are merged.
template <int Tensors, int Positions, int MostAxes>
class Work {
 public:
  i64 rank = 0, count = 1, inner = 0, cross = 0, reach = 0;
  TensorFacts tensors[Tensors], lead;

  template <typename Call>
  KG_OUT_OF_LINE Work(const Call& call, const Operand (&operands)[Tensors],
                      std::initializer_list<Axis> axes, std::initializer_list<int> positions = {}) {
    const int leader = first_written(operands);
    call.for_each_slot(axes, [&](int slot, bool) {
      Line line{call.extent(slot), {}};
      for (int t = 0; t < Tensors; ++t) line.steps[t] = call.stride(operands[t].tensor, slot);
      for (int i = Tensors; i < kOperands; ++i) {
        line.steps[i] = slot == kMaxRank + positions.begin()[i - Tensors];
      }
      count *= line.extent;
      if (line.extent != 1) insert(line, leader);
    });
    if (count == 0) return;
    merge();
    place_cross_axis(operands);
    state_facts(call, operands, leader);
  }

  template <typename Call, int Rank>
  KG_OUT_OF_LINE Work(const Call& call, const Operand (&operands)[Tensors],
                      const Layout<Tensors, Rank>& layout) {
    const int leader = first_written(operands);
    const auto& [shape, strides] = layout;
    count = call.view(operands[leader].tensor).count;
    if (count == 0) return;
    i64 left_to_call = count;
    for (const i64 size : shape) left_to_call /= maximum(size, 1);
    for (; rank < Rank; ++rank) {
      lines_[rank].extent = shape[rank] < 0 ? left_to_call : shape[rank];
      for (int t = 0; t < Tensors; ++t) lines_[rank].steps[t] = strides[t][rank];
    }
    state_facts(call, operands, leader);
  }

  // These two become whichever Shape or Strides a kernel takes, padded with leading axes of 1.
  struct AnyShape {
    const Work* work;
    i64 radices[MostAxes];

    template <int Rank, typename Index>
    KG_OUT_OF_LINE operator Shape<Rank, Index>() const {
      Shape<Rank, Index> shape{Index(work->count), Index(work->inner), Index(work->cross), {}};
      for (i64 to = Rank - 1, from = work->rank - 1; to >= 0; --to, --from) {
        shape.radices[to] = divisor<Index>(from < 0 ? 1 : radices[from]);
      }
      return shape;
    }
  };

  struct AnyStrides {
    i64 rank, padding, along[MostAxes];

    template <int Rank, typename Index>
    KG_OUT_OF_LINE operator Strides<Rank, Index>() const {
      Strides<Rank, Index> strides;
      for (i64 to = Rank - 1, from = rank - 1; to >= 0; --to, --from) {
        strides.along[to] = Index(from < 0 ? padding : along[from]);
      }
      return strides;
    }
  };

  // `last` replaces the last extents in the divisors.
  KG_OUT_OF_LINE AnyShape shape(std::initializer_list<i64> last = {}) const {
    AnyShape shape{this, {}};
    for (int axis = 0; axis < rank; ++axis) shape.radices[axis] = lines_[axis].extent;
    i64 axis = rank - i64(last.size());
    for (const i64 radix : last) shape.radices[axis++] = radix;
    return shape;
  }

  KG_OUT_OF_LINE AnyStrides strides(int operand) const {
    AnyStrides strides{rank, 0, {}};
    for (int axis = 0; axis < rank; ++axis) strides.along[axis] = lines_[axis].steps[operand];
    return strides;
  }

  AnyStrides dense() const {
    AnyStrides strides{rank, count, {}};
    i64 stride = count;
    for (int axis = 0; axis < rank; ++axis) strides.along[axis] = stride /= lines_[axis].extent;
    return strides;
  }

 private:
  static constexpr int kOperands = Tensors + Positions;
  static constexpr i64 kLeastTileExtent = 16;

  struct Line {
    i64 extent;
    i64 steps[kOperands];
  };

  static int first_written(const Operand (&operands)[Tensors]) {
    int t = 0;
    while (!(operands[t].use & kWritten)) ++t;
    return t;
  }

  // In the lead's memory order.
  void insert(const Line& line, int leader) {
    i64 place = rank++;
    for (; place > 0 && abs(lines_[place - 1].steps[leader]) < abs(line.steps[leader]); --place) {
      lines_[place] = lines_[place - 1];
    }
    lines_[place] = line;
  }

  void merge() {
    int kept = 0;
    for (int axis = 0; axis < rank; ++axis) {
      Line line = lines_[axis];
      bool continues = kept > 0;
      for (int i = 0; continues && i < kOperands; ++i) {
        continues = lines_[kept - 1].steps[i] == i128(line.steps[i]) * line.extent;
      }
      if (continues) line.extent *= lines_[--kept].extent;
      lines_[kept++] = line;
    }
    rank = maximum(kept, 1);
    if (kept > 0) return;
    lines_[0].extent = 1;
    for (i64& step : lines_[0].steps) step = 1;
  }

  // A tile spans the last two axes, so the fastest axis of an input that disagrees goes there.
  void place_cross_axis(const Operand (&operands)[Tensors]) {
    const Line& last = lines_[rank - 1];
    for (int t = 0; t < Tensors; ++t) {
      if (!(operands[t].use & kLoaded) || abs(last.steps[t]) <= 1) continue;
      for (int axis = 0; axis < rank; ++axis) {
        const Line line = lines_[axis];
        if (line.steps[t] != 1 || minimum(line.extent, last.extent) < kLeastTileExtent) continue;
        for (; axis < rank - 2; ++axis) lines_[axis] = lines_[axis + 1];
        lines_[axis] = line;
        return;
      }
    }
  }

  template <typename Call>
  void state_facts(const Call& call, const Operand (&operands)[Tensors], int leader) {
    inner = lines_[rank - 1].extent;
    cross = rank > 1 ? lines_[rank - 2].extent : 1;
    reach = count;
    for (int i = 0; i < kOperands; ++i) {
      i64 span = 0;
      for (int axis = 0; axis < rank; ++axis) {
        span += maximum(lines_[axis].extent - 1, 1) * abs(lines_[axis].steps[i]);
      }
      reach = maximum(reach, span);
    }
    for (int t = 0; t < Tensors; ++t) {
      tensors[t] = facts_of(t, call.view(operands[t].tensor), operands[t].use);
    }
    lead = tensors[leader];
  }

  TensorFacts facts_of(int t, const View& view, Use use) const {
    TensorFacts facts{};
    facts.size = view.element_bytes;
    facts.address = i64(reinterpret_cast<u64>(view.data) % 16);
    facts.loaded = use & kLoaded;
    facts.written = use & kWritten;
    facts.flat = true;
    facts.step = lines_[rank - 1].steps[t];
    facts.cross_step = rank > 1 ? lines_[rank - 2].steps[t] : 0;
    i64 stride_if_flat = count;
    for (int axis = 0; axis < rank; ++axis) {
      const i64 extent = lines_[axis].extent, step = lines_[axis].steps[t];
      stride_if_flat /= extent;
      facts.flat &= extent == 1 || step == stride_if_flat;
      if (axis != rank - 1) facts.pitch = gcd(facts.pitch, step);
      if (axis != rank - 2) facts.cross_pitch = gcd(facts.cross_pitch, step);
    }
    return facts;
  }

  Line lines_[MostAxes];
};

}  // namespace kg::host
