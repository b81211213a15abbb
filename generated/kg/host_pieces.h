// kgen:74c2da86d3c4378a (a checksum: kgen build will not overwrite edits without --force)
// Plans the launches of a stage that has lists, with the facts of kgen/runtime/pieces.py. Each
// takes the next `Capacity` pieces that are not empty, and their pointers and strides by value.
#pragma once

#include "host_lists.h"
#include "host_space.h"
#include "host_stage.h"
#include "pieces.cuh"

namespace kg::host {

struct PieceFacts {
  i64 size, address, step, pitch;
  bool is_list;
};

template <typename Stage, int Lists, int Capacity>
class PieceWork {
  using Call = typename Stage::Call;
  static constexpr int kOperands = Stage::kMostOperands, kRows = kOperands + Lists * Capacity;
  using Lines = Space<Call::kSlots + 1, kRows>;
  using Line = typename Lines::Line;

 public:
  i64 rank = 0, count = 0, inner = 0, cross = 0, reach = 0, axis = 0, outer = 0, pieces = 0;
  Bounded<PieceFacts, kOperands> tensors;
  PieceFacts lead = {};
  Lines space;

  explicit PieceWork(const Stage& stage) : stage_(stage), joined_(Call::slot_of(stage.joined)) {
    for (int i = 0; i < stage.operands.size(); ++i) {
      first_row_[i + 1] = first_row_[i] + (is_list(i) ? Capacity : 1);
      if (is_list(i)) some_list_ = i, copies_[i] = stage.buffer(i).copies;
    }
  }

  // Moves on to the next launch; false if there is none.
  KG_OUT_OF_LINE bool next() {
    start_ += length_;
    length_ = 0;
    widths_.cut_to(0);
    Line lines[Call::kSlots];
    const auto& list = stage_.buffer(some_list_);
    for (; number_ < list.pieces.count && widths_.size() < Capacity; ++number_) {
      if (width(list, number_) == 0) continue;
      for (int i = 0; i < stage_.operands.size(); ++i) {
        if (is_list(i) || widths_.size() == 0) read_row(i, lines);
      }
      length_ += widths_.add(width(list, number_));
    }
    if (length_ == 0) return false;
    arrange(lines);
    merge();
    state_facts();
    return true;
  }

  // Where the kernel that takes every layout has it. The fastest axis stays the fastest.
  KG_OUT_OF_LINE void make_joined_axis_second_last() {
    if (axis == rank - 1) space.lines.add({});
    space.lines.move(int(axis), space.rank() - 2);
    state_facts();
  }

  // The rest become a kernel's parameters.
  template <typename T>
  T* data(int t) const { return reinterpret_cast<T*>(addresses_[first_row_[t]]); }

  struct AnyList {
    const PieceWork& work;
    int first_row;

    template <typename T>
    operator PerPiece<T*, Capacity>() const {
      PerPiece<T*, Capacity> pointers = {};
      for (int p = 0; p < work.pieces; ++p) {
        pointers.of[p] = reinterpret_cast<T*>(work.addresses_[first_row + p]);
      }
      return pointers;
    }

    template <int Rank, typename Index>
    KG_OUT_OF_LINE operator PerPiece<Strides<Rank, Index>, Capacity>() const {
      PerPiece<Strides<Rank, Index>, Capacity> strides = {};
      for (int p = 0; p < work.pieces; ++p) strides.of[p] = work.space.strides(first_row + p);
      return strides;
    }
  };

  struct AnySeams {
    const PieceWork& work;

    template <typename Index>
    KG_OUT_OF_LINE operator Seams<Capacity, Index>() const {
      const auto& widths = work.widths_;
      Seams<Capacity, Index> seams = {};
      bool is_even = widths.last() <= widths[0];
      for (int p = 0; p < Capacity; ++p) {
        const i64 own = p < widths.size() ? widths[p] : 0;
        seams.starts[p + 1] = Index(seams.starts[p] + own * work.scale_);
        is_even &= p + 1 >= widths.size() || own == widths[0];
      }
      if (is_even) seams.width = divisor<Index>(widths[0] * work.scale_);
      for (int leap = 1; leap < widths.size(); leap *= 2) seams.leap = leap;
      return seams;
    }
  };

  struct AnyBands {
    i64 working, height, slices;

    template <typename Index>
    operator Bands<Index>() const {
      return {Index(working), Index(height), divisor<Index>(slices)};
    }
  };

  AnyList list(int t) const { return {*this, first_row_[t]}; }
  auto strides(int i) const { return space.strides(first_row_[i]); }
  AnySeams seams() const { return {*this}; }
  AnyBands bands(i64 working, i64 height, i64 slices) const { return {working, height, slices}; }
  i64 origin(int i) const { return start_ * stage_.operands[i].strides[joined_]; }

 private:
  bool is_list(int i) const { return i < stage_.tensors && stage_.buffer(i).is_list(); }
  int rows(int i) const { return is_list(i) ? widths_.size() : 1; }

  void read_row(int i, Line (&lines)[Call::kSlots]) {
    const int row = first_row_[i] + (is_list(i) ? widths_.size() : 0);
    i64 strides[Call::kSlots] = {};
    if (is_list(i)) {
      View view = piece(stage_.buffer(i), number_);
      if (copies_[i]) view.relocate(copies_[i]);
      addresses_[row] = view.data;
      stage_.call.find_strides(stage_.buffer(i), view, strides);
    } else if (i < stage_.tensors) {
      addresses_[row] = stage_.address(i) + origin(i) * stage_.buffer(i).view.element_bytes;
    }
    for (const int slot : stage_.slots) {
      lines[slot].steps[row] = is_list(i) ? strides[slot] : stage_.operands[i].strides[slot];
    }
  }

  // In the memory order of the lead, or of its widest piece. Axes that do not move it go first.
  void arrange(Line (&lines)[Call::kSlots]) {
    int widest = 0;
    for (int p = 0; p < rows(stage_.lead); ++p) widest = widths_[p] > widths_[widest] ? p : widest;
    space.lines.cut_to(0);
    for (const int slot : stage_.slots) {
      Line& line = lines[slot];
      line.is_joined = slot == joined_;
      line.extent = line.is_joined ? length_ : stage_.call.extent(slot);
      line.order = abs(line.steps[first_row_[stage_.lead] + widest]);
      if (line.order == 0 || line.extent == 1) line.order = greatest<i64>;
      if (line.extent != 1 || line.is_joined) space.insert(line);
    }
  }

  // Faster axes may merge into the joined one, but it merges into none.
  void merge() {
    int kept = 0;
    scale_ = 1;
    for (Line line : space.lines) {
      if (kept > 0 && !line.is_joined && continues(space.lines[kept - 1], line)) {
        const Line& before = space.lines[--kept];
        if ((line.is_joined = before.is_joined)) scale_ *= line.extent;
        line.extent *= before.extent;
      }
      space.lines[kept++] = line;
    }
    space.lines.cut_to(kept);
  }

  bool continues(const Line& before, const Line& line) const {
    for (int i = 0; i < stage_.operands.size(); ++i) {
      for (int p = 0, row = first_row_[i]; p < rows(i); ++p, ++row) {
        if (before.is_joined && scale_ == 1 && (is_list(i) ? widths_[p] : length_) == 1) continue;
        if (before.steps[row] != i128(line.steps[row]) * line.extent) return false;
      }
    }
    return true;
  }

  void state_facts() {
    rank = space.rank(), count = space.count(), inner = space.inner(), cross = space.cross();
    outer = space.lines[0].extent, pieces = widths_.size(), reach = count;
    for (axis = 0; !space.lines[int(axis)].is_joined;) ++axis;
    tensors.cut_to(0);
    for (int i = 0; i < stage_.operands.size(); ++i) {
      PieceFacts facts = {0, 0, space.step(first_row_[i]), 0, is_list(i)};
      for (int p = 0, row = first_row_[i]; p < rows(i); ++p, ++row) {
        reach = maximum(reach, space.span(row));
        facts.address |= i64(reinterpret_cast<u64>(addresses_[row]) % kVectorBytes);
        if (space.step(row) != facts.step) facts.step = 0;
        facts.pitch = gcd(facts.pitch, space.pitch(row, space.rank() - 1));
        if (facts.is_list && axis == rank - 1) facts.pitch = gcd(facts.pitch, widths_[p] * scale_);
      }
      if (i < stage_.tensors) tensors.add(facts).size = stage_.buffer(i).view.element_bytes;
    }
    lead = tensors[stage_.lead];
  }

  const Stage& stage_;
  const int joined_;  // its slot
  int some_list_ = 0, first_row_[kOperands + 1] = {};
  u64 copies_[kOperands] = {};  // of the next piece, for a list that was moved
  size_t number_ = 0;           // of the next piece
  i64 start_ = 0, length_ = 0;  // along the joined axis
  i64 scale_ = 1;               // the extent of what has been merged into that axis
  Bounded<i64, Capacity> widths_;
  char* addresses_[kRows] = {};
};

}  // namespace kg::host
