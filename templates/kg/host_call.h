// The checks that a launcher makes of its arguments before anything is written.
#pragma once

#include <initializer_list>

#include "abi.h"
#include "host_device.h"
#include "host_overlap.h"

#define KG_TRY(...) \
  if (const kgen_status kg_status = (__VA_ARGS__); kg_status != KGEN_OK) return kg_status

// For what would otherwise be compiled again for every dtype.
#define KG_OUT_OF_LINE __attribute__((noinline))

namespace kg::host {

enum class Role { input, update, output };

// A named axis is its place among the op's axes. This stands for `...`.
constexpr int kGroup = -1;

// As a declaration lists an axis. `T[(g, c)]` is `{outer(g), c}`.
struct Axis {
  constexpr Axis(int id, bool ends_dimension = true) : id(id), ends_dimension(ends_dimension) {}
  int id;
  bool ends_dimension;
};

constexpr Axis outer(int id) { return {id, false}; }

struct Declaration {
  Role role;
  bool optional;
  std::initializer_list<Axis> axes;
};

// What to do with a call that passes its checks.
struct Request {
  size_t* size_wanted;  // if set, only say how much workspace it needs
  void* workspace;
  size_t workspace_size;
  kgen_stream stream;
};

// One call's tensors, seen along slots: first those of `...`, aligned at its end, then one for
// each named axis. Its steps are taken in the order in which they are declared.
template <int Tensors, int Axes>
class Call {
 public:
  static constexpr int kSlots = kMaxRank + Axes;

  kgen_status read(const Declaration (&declared)[Tensors],
                   const kgen_tensor* const (&tensors)[Tensors]) {
    declared_ = declared;
    for (i64& extent : extents_) extent = 1;
    for (int t = 0; t < Tensors; ++t) {
      given_[t] = tensors[t] != nullptr;
      views_[t] = {};
      if (!given_[t] && declared[t].optional) continue;
      if (!given_[t]) return KGEN_NULL_ARGUMENT;
      KG_TRY(read_view(*tensors[t], views_[t]));
    }
    return KGEN_OK;
  }

  // Holds tensor `t` to a pinned layout, and broadcasts it to that shape. A size of -1 is that of
  // the first tensor in which it is not 1.
  kgen_status pin(int t, std::initializer_list<i64> shape, std::initializer_list<i64> strides) {
    if (!given_[t]) return KGEN_OK;
    const View passed = views_[t];
    const int rank = int(shape.size()), missing = rank - passed.rank;
    const bool stretches = declared_[t].role == Role::input;
    if (missing < 0 || (missing > 0 && !stretches)) return KGEN_BAD_SHAPE;
    i64 open_size = 1;
    for (const View& view : views_) {
      if (open_size == 1 && rank > 0 && view.rank == rank) open_size = view.sizes[0];
    }
    bool same_strides = true;
    View& view = views_[t];
    view.rank = rank;
    for (int d = 0; d < rank; ++d) {
      const i64 size = shape.begin()[d] < 0 ? open_size : shape.begin()[d];
      const i64 stride = size > 1 ? strides.begin()[d] : 0;
      const i64 found = d < missing ? 1 : passed.sizes[d - missing];
      if (found != size && !(found == 1 && stretches && stride == 0)) return KGEN_BAD_SHAPE;
      same_strides &= found == 1 || passed.strides[d - missing] == stride;
      view.sizes[d] = size;
      view.strides[d] = stride;
      if (size == 0) view.count = 0;
    }
    return same_strides || view.count == 0 ? KGEN_OK : KGEN_BAD_LAYOUT;
  }

  kgen_status match_ranks() const {
    for (int t = 0; t < Tensors; ++t) {
      const int spare = given_[t] ? group_rank(t) : 0;
      if (spare < 0 || (spare > 0 && !has(t, kGroup))) return KGEN_BAD_SHAPE;
    }
    return KGEN_OK;
  }

  // Counted from the end if `index` is negative.
  i64 dim(int t, int index) const {
    return views_[t].sizes[index < 0 ? index + views_[t].rank : index];
  }
  i64 size(int axis) const { return extents_[kMaxRank + axis]; }

  kgen_status set_size(int axis, Number size) {
    if (!size.within(0, greatest<i64>)) return KGEN_BAD_VALUE;
    extents_[kMaxRank + axis] = size.as<i64>();
    return KGEN_OK;
  }

  KG_OUT_OF_LINE kgen_status match_shapes() {
    // An output gives the shape of `...` only if nothing that is read does.
    bool found = false;
    for (int t = 0; t < Tensors; ++t) {
      if (!given_[t] || !has(t, kGroup) || (found && declared_[t].role == Role::output)) continue;
      found = true;
      broadcast(t);
    }
    for (int t = 0; t < Tensors; ++t) {
      for (i64& stride : strides_[t]) stride = 0;
      if (given_[t] && !place(t)) return KGEN_BAD_SHAPE;
    }
    return KGEN_OK;
  }

  // Refuses writes that overlap, and moves to the workspace each of the `loaded` inputs that a
  // write would spoil.
  KG_OUT_OF_LINE kgen_status separate(const Request& request, std::initializer_list<int> loaded) {
    bool moves[Tensors] = {};
    for (int w = 0; w < Tensors; ++w) {
      if (declared_[w].role == Role::input) continue;
      if (may_overlap_itself(views_[w])) return KGEN_OVERLAP;
      for (int t = 0; t < w; ++t) {
        const bool written = declared_[t].role != Role::input;
        if (written && may_overlap(views_[t], views_[w])) return KGEN_OVERLAP;
      }
      for (const int t : loaded) moves[t] |= !same_view(t, w) && may_overlap(views_[t], views_[w]);
    }
    u64 needed = 0;
    for (int t = 0; t < Tensors; ++t) needed += moves[t] ? views_[t].bytes + kAlignment - 1 : 0;
    if (request.size_wanted) *request.size_wanted = needed;
    if (request.size_wanted || needed == 0) return KGEN_OK;

    if (request.workspace_size < needed) return KGEN_SMALL_WORKSPACE;
    if (!request.workspace) return KGEN_NULL_ARGUMENT;
    u64 next = reinterpret_cast<u64>(request.workspace);
    for (const View& view : views_) {
      if (view.meets(next, needed)) return KGEN_OVERLAP;
    }
    for (int t = 0; t < Tensors; ++t) {
      if (!moves[t]) continue;
      View& view = views_[t];
      next += (view.first() - next) % kAlignment;  // the copy is aligned as the original is
      char* const target = reinterpret_cast<char*>(next);
      KG_TRY(copy(target, view.data - view.before, view.bytes, request.stream));
      view.data = target + view.before;
      next += view.bytes;
    }
    return KGEN_OK;
  }

  const View& view(int t) const { return views_[t]; }
  template <typename T>
  T* data(int t) const { return reinterpret_cast<T*>(views_[t].data); }
  i64 extent(int slot) const { return extents_[slot]; }
  i64 stride(int t, int slot) const { return strides_[t][slot]; }

  template <typename Visit>
  void for_each_slot(std::initializer_list<Axis> axes, Visit visit) const {
    for (const Axis axis : axes) {
      if (axis.id != kGroup) {
        visit(kMaxRank + axis.id, axis.ends_dimension);
        continue;
      }
      for (int slot = kMaxRank - group_rank_; slot < kMaxRank; ++slot) visit(slot, true);
    }
  }

 private:
  static constexpr u64 kAlignment = 16;

  bool has(int t, int id) const {
    return any(declared_[t].axes, [&](Axis axis) { return axis.id == id; });
  }

  int group_rank(int t) const {
    int rank = views_[t].rank;
    for (const Axis axis : declared_[t].axes) rank -= axis.id != kGroup && axis.ends_dimension;
    return rank;
  }

  void broadcast(int t) {
    int d = 0;
    for (const Axis* axis = declared_[t].axes.begin(); axis->id != kGroup; ++axis) {
      d += axis->ends_dimension;
    }
    group_rank_ = int(maximum(group_rank_, group_rank(t)));
    for (int slot = kMaxRank - group_rank(t); slot < kMaxRank; ++slot, ++d) {
      if (extents_[slot] == 1) extents_[slot] = views_[t].sizes[d];
    }
  }

  // Finds the tensor's stride along each slot; false if its sizes are wrong.
  bool place(int t) {
    const View& view = views_[t];
    const bool stretches = declared_[t].role == Role::input;
    const Axis* const first = declared_[t].axes.begin();
    int d = view.rank - 1;
    i128 length = 1;
    for (const Axis* axis = declared_[t].axes.end(); axis != first;) {
      if ((--axis)->id == kGroup) {
        if (!stretches && group_rank(t) != group_rank_) return false;
        for (int slot = kMaxRank - 1; slot >= kMaxRank - group_rank(t); --slot, --d) {
          if (view.sizes[d] != extents_[slot] && !(stretches && view.sizes[d] == 1)) return false;
          strides_[t][slot] = view.strides[d];
        }
        continue;
      }
      if (size(axis->id) > 1) strides_[t][kMaxRank + axis->id] = i64(view.strides[d] * length);
      if ((length *= size(axis->id)) > greatest<i64>) return false;
      if (axis != first && !axis[-1].ends_dimension) continue;
      if (length != view.sizes[d--]) return false;
      length = 1;
    }
    return true;
  }

  // Then one thread reads each element and writes it, and no later stage reads it.
  bool same_view(int t, int w) const {
    const View &a = views_[t], &b = views_[w];
    if (a.data != b.data || a.element_bytes != b.element_bytes) return false;
    for (int slot = 0; slot < kSlots; ++slot) {
      if (strides_[t][slot] != strides_[w][slot]) return false;
    }
    return all(declared_[w].axes, [&](Axis axis) { return has(t, axis.id); });
  }

  const Declaration* declared_ = nullptr;
  bool given_[Tensors];
  View views_[Tensors];
  int group_rank_ = 0;
  i64 extents_[kSlots];
  i64 strides_[Tensors][kSlots];
};

}  // namespace kg::host
