// kgen:22717c6bb785401b (a checksum: kgen build will not overwrite edits without --force)
// The two spaces of a stage whose threads reduce rows together, and what dispatch may ask about
// them, exactly as kgen/runtime/rows.py has it.
#pragma once

#include "host_memory.h"
#include "host_space.h"
#include "host_stage.h"
#include "rows.cuh"

namespace kg::host {

struct RowTensorFacts {
  i64 size, step, outer_step, grain, lag, cross_grain, start;
  bool moves, flat;
};

// These two become whatever a kernel takes.
template <int MostAxes>
struct AnyRowStrides {
  AnyStrides<MostAxes> outer, row;

  template <int OuterRank, int Rank, typename Index>
  operator RowStrides<OuterRank, Rank, Index>() const { return {outer, row}; }
};

struct AnySplit {
  i64 row_blocks, parts, pass;

  template <typename Index>
  operator Split<Index>() const { return {Index(row_blocks), Index(parts), Index(pass)}; }
};

struct Unsplit : AnySplit {  // which the launchers of earlier releases pass
  Unsplit() : AnySplit{0, 1, 0} {}
};

struct AnyPartials {
  char* scratch;

  operator u8*() const { return reinterpret_cast<u8*>(scratch); }
  operator Nowhere() const { return {}; }
};

// What a plan launches besides its last kernel, and the room that they share.
struct RowLaunches {
  i64 last_blocks, scratch = 0, row_blocks = 0, parts = 1, passes = 0, cleared_words = 0;

  template <typename Start>
  kgen_status run(const Request& request, i64 blocks, i64 threads, Start start) const {
    if (request.is_measuring()) {  // one that is split can be done without
      return row_blocks ? request.could_use_scratch(scratch) : request.want_scratch(scratch);
    }
    if (cleared_words) {
      KG_TRY(start(ceil_divide(cleared_words, threads), AnySplit{row_blocks, cleared_words, -1}));
    }
    for (i64 pass = 0; pass < passes; ++pass) {
      KG_TRY(start(blocks, AnySplit{row_blocks, parts, pass}));
    }
    return start(last_blocks, AnySplit{row_blocks, parts, passes});
  }
};

// For a plan that is only faster: a caller who has brought no workspace gets another.
template <typename Call>
bool has_room(const Request& request, const Call& call, i64 bytes) {
  return request.is_measuring() || call.scratch_bytes >= bytes;
}

template <typename Stage>
class RowWork {
  static constexpr int kSlots = Stage::Call::kSlots, kOperands = Stage::kMostOperands;

 public:
  i64 outer_rank = 0, rank = 0, rows = 0, length = 0, count = 0, outer_inner = 0, reach = 0;
  i64 inner = 0, grain = 1, ranks = 0;
  Bounded<RowTensorFacts, kOperands> tensors;
  RowTensorFacts lead = {}, anchor = {};

  Space<kSlots, kOperands> outer, row, along_ranks;

  // `ranked` are the operands that move along a top-k's axis, which is then the first of the row.
  KG_OUT_OF_LINE RowWork(const Stage& stage, int anchor_place, bool keeps_order,
                         std::initializer_list<int> ranked = {})
      : stage_(stage), ranked_(ranked) {
    arrange(outer, Level::outer, true);
    arrange(row, Level::row, !keeps_order);
    arrange(along_ranks, Level::ranks, false);
    ranks = along_ranks.count();
    outer_rank = outer.rank(), rank = row.rank(), rows = outer.count(), length = row.count();
    count = capped_product(rows, length), inner = row.inner(), outer_inner = outer.inner();
    reach = maximum(maximum(count, rows), stage.magnitude);
    for (int i = 0; i < stage.operands.size(); ++i) {
      const bool is_tensor = i < stage.tensors;
      reach = maximum(reach, along(i).span(i, outer.span(i, is_tensor ? indexed_span(i) : 0)));
      if (is_tensor) tensors.add(facts_of(i, anchor_place));
    }
    lead = tensors[stage.lead], anchor = tensors[anchor_place];
    if (lead.step == 1) grain = gcd(lead.grain, row.inner());
  }

  template <typename T>
  T* data(int t) const { return reinterpret_cast<T*>(stage_.address(t)); }

  AnyRowStrides<kSlots> strides(int i) const { return {outer.strides(i), along(i).strides(i)}; }

  KG_OUT_OF_LINE AnyStrides<kSlots> indexed(int t) const {
    AnyStrides<kSlots> found;
    for (const int slot : stage_.call.slots(stage_.operands[t].indexed)) {
      found.along.add(stage_.buffer(t).strides[slot]);
    }
    return found;
  }

 private:
  enum class Level { outer, ranks, row };

  bool is_ranked(int i) const { return any(ranked_, [&](int own) { return own == i; }); }
  const Space<kSlots, kOperands>& along(int i) const { return is_ranked(i) ? along_ranks : row; }

  Level level_of(int slot) const {
    const auto row_slots = stage_.call.slots(stage_.row);
    if (ranked_.size() > 0 && slot == row_slots[0]) return Level::ranks;
    return any(row_slots, [&](int own) { return own == slot; }) ? Level::row : Level::outer;
  }

  void arrange(Space<kSlots, kOperands>& space, Level level, bool follows_lead) {
    bool is_empty = false;
    for (const int slot : stage_.slots) {
      if (level_of(slot) != level) continue;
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
    facts.moves = !operand.is_indexed() && !operand.is_per_row && !is_ranked(t);
    facts.step = facts.moves || is_ranked(t) ? along(t).step(t) : 0;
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
    facts.start = start(t);
    facts.cross_grain = gcd(gcd(16, start(t)), outer.pitch(t, outer.rank() - 1));
    facts.cross_grain = gcd(facts.cross_grain, row.pitch(t, -1));
    return facts;
  }

  const Stage& stage_;
  Bounded<int, kOperands> ranked_;
};

}  // namespace kg::host
