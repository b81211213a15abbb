// kgen:da4dde86e85ac173 (a checksum: kgen build will not overwrite edits without --force)
// The shapes of a call: the size of each axis, and how each tensor lies along them.
#pragma once

#include "host_arrays.h"
#include "host_view.h"

#define KG_TRY(...) \
  if (const kgen_status kg_status = (__VA_ARGS__); kg_status != KGEN_OK) return kg_status

// For what would otherwise be compiled again for every dtype.
#define KG_OUT_OF_LINE __attribute__((noinline))

namespace kg::host {

enum class Role { input, update, output, workspace };

// A named axis is its place among the op's axes. `kGroup` stands for `...`.
constexpr int kGroup = -1, kNone = -2;

// As a declaration lists an axis. `T[(g, c)]` is `{outer(g), c}`.
struct Axis {
  constexpr Axis(int id = kNone, bool ends_dimension = true)
      : id(id), ends_dimension(ends_dimension) {}
  int id;
  bool ends_dimension;
};

constexpr Axis outer(int id) { return {id, false}; }

struct Declaration {
  Role role;
  bool optional;
  std::initializer_list<Axis> axes;
};

// One call's tensors and workspaces, seen along slots: first those of `...`, aligned at its end,
// then one for each named axis. Its steps are taken in the order in which they are declared.
template <int Tensors, int Axes, int Workspaces>
class Call {
 public:
  static constexpr int kTensors = Tensors, kBuffers = Tensors + Workspaces;
  static constexpr int kSlots = kMaxRank + Axes;
  using AxisList = Bounded<Axis, Axes + 1>;

  struct Buffer {
    Role role = Role::workspace;
    bool given = false;
    AxisList axes;
    View view = {};
    i64 strides[kSlots] = {};
    Items<kgen_tensor> pieces;  // one, unless it is a list
    // For a list; see host_lists.h.
    int joined = kNone, own = kNone, joined_dim = 0;
    u64 copies = 0;  // where in the workspace its pieces were moved to, if they were

    bool is_list() const { return joined != kNone; }
    bool is_result() const { return role == Role::update || role == Role::output; }
    bool has(int id) const {
      return any(axes, [&](Axis axis) { return axis.id == id; });
    }
    int group_rank() const {
      int rank = view.rank;
      for (const Axis axis : axes) rank -= axis.id != kGroup && axis.ends_dimension;
      return rank;
    }
    // The array's dimension for an axis; for `...`, the first of them.
    int dimension(int id) const {
      int d = 0;
      for (const Axis* axis = axes.begin(); axis->id != id; ++axis) {
        d += axis->id == kGroup ? group_rank() : axis->ends_dimension;
      }
      return d;
    }
  };

  Buffer buffers[kBuffers];
  // What the launches of one stage share, and the next stage may use again.
  char* scratch = nullptr;
  i64 scratch_bytes = 0;

  KG_OUT_OF_LINE kgen_status read(const Declaration (&declared)[Tensors],
                                  std::initializer_list<Items<kgen_tensor>> tensors) {
    for (i64& extent : extents_) extent = 1;
    for (int t = 0; t < Tensors; ++t) {
      Buffer& buffer = buffers[t];
      buffer.role = declared[t].role;
      buffer.axes = declared[t].axes;
      buffer.pieces = tensors.begin()[t];
      buffer.given = buffer.pieces.first != nullptr;
      if (!buffer.given && declared[t].optional) continue;
      if (!buffer.given) return KGEN_NULL_ARGUMENT;
      if (buffer.pieces.count == 0) return KGEN_BAD_SHAPE;
      KG_TRY(read_view(*buffer.pieces.first, buffer.view));
    }
    return KGEN_OK;
  }

  // Holds tensor `t` to a pinned layout, and broadcasts it to that shape. A size of -1 is that of
  // the first tensor in which it is not 1.
  kgen_status pin(int t, std::initializer_list<i64> shape, std::initializer_list<i64> strides) {
    if (!buffers[t].given) return KGEN_OK;
    const View passed = buffers[t].view;
    const int rank = int(shape.size()), missing = rank - passed.rank;
    const bool stretches = buffers[t].role == Role::input;
    if (missing < 0 || (missing > 0 && !stretches)) return KGEN_BAD_SHAPE;
    i64 open_size = 1;
    for (const Buffer& buffer : buffers) {
      const View& view = buffer.view;
      if (open_size == 1 && rank > 0 && view.rank == rank) open_size = view.sizes[0];
    }
    bool same_strides = true;
    View& view = buffers[t].view;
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
    for (const Buffer& buffer : buffers) {
      const int spare = buffer.given ? buffer.group_rank() : 0;
      if (spare < 0 || (spare > 0 && !buffer.has(kGroup))) return KGEN_BAD_SHAPE;
    }
    return KGEN_OK;
  }

  // Counted from the end if `index` is negative.
  i64 dim(int t, int index) const {
    const View& view = buffers[t].view;
    return view.sizes[index < 0 ? index + view.rank : index];
  }

  // An output gives the shape of `...` only if nothing that is read does.
  KG_OUT_OF_LINE void broadcast() {
    bool found = false;
    for (const Buffer& buffer : buffers) {
      if (!buffer.given || !buffer.has(kGroup) || (found && buffer.role == Role::output)) continue;
      found = true;
      group_rank_ = int(maximum(group_rank_, buffer.group_rank()));
      int d = buffer.dimension(kGroup);
      for (int slot = kMaxRank - buffer.group_rank(); slot < kMaxRank; ++slot, ++d) {
        if (extents_[slot] == 1) extents_[slot] = buffer.view.sizes[d];
      }
    }
  }

  kgen_status set_size(int axis, Number size) {
    if (!size.within(0, greatest<i64>)) return KGEN_BAD_VALUE;
    extents_[slot_of(axis)] = size.as<i64>();
    return KGEN_OK;
  }

  // The counter of a loop that the host runs is looked up as a size.
  void set_counter(int axis, i64 step) { extents_[slot_of(axis)] = step; }

  KG_OUT_OF_LINE kgen_status match_shapes() {
    for (Buffer& buffer : buffers) {
      if (!buffer.given) continue;
      if (!has_its_shape(buffer)) return KGEN_BAD_SHAPE;
      find_strides(buffer, buffer.view, buffer.strides);
    }
    return KGEN_OK;
  }

  // A dense array in C order, which is given its address later.
  KG_OUT_OF_LINE void add_workspace(int t, i64 element_bytes, std::initializer_list<Axis> axes) {
    View& view = buffers[t].view;
    view.element_bytes = element_bytes;
    view.count = 1;
    const auto own = slots(axes);
    for (int place = own.size() - 1; place >= 0; --place) {
      buffers[t].strides[own[place]] = extent(own[place]) > 1 ? view.count : 0;
      view.count = capped_product(view.count, extent(own[place]));
    }
    view.bytes = capped_product(view.count, element_bytes);
  }

  // Whether any tensor that it may write has an element.
  bool has_results() const {
    return any(buffers, [](const Buffer& own) {
      return own.is_result() && (own.is_list() || own.view.count > 0);
    });
  }

  static constexpr int slot_of(int axis) { return kMaxRank + axis; }
  i64 extent(int slot) const { return extents_[slot]; }

  i64 size(int axis) const {
    if (axis != kGroup) return extent(slot_of(axis));
    i64 product = 1;
    for (const int slot : slots({kGroup})) product = capped_product(product, extent(slot));
    return product;
  }

  Bounded<int, kSlots> slots(const AxisList& axes) const {
    Bounded<int, kSlots> found;
    for (const Axis axis : axes) {
      if (axis.id != kGroup) found.add(slot_of(axis.id));
      for (int d = -group_rank_; axis.id == kGroup && d < 0; ++d) found.add(kMaxRank + d);
    }
    return found;
  }

  // Along each of the buffer's slots, for its own view or for that of a piece.
  void find_strides(const Buffer& buffer, const View& view, i64 (&strides)[kSlots]) const {
    int d = view.rank - 1;
    i64 length = 1;
    for (int place = buffer.axes.size() - 1; place >= 0; --place) {
      const int id = buffer.axes[place].id;
      for (int back = 1; id == kGroup && back <= buffer.group_rank(); ++back) {
        strides[kMaxRank - back] = view.strides[d--];
      }
      if (id == kGroup) continue;
      strides[slot_of(id)] = size(id) > 1 ? view.strides[d] * length : 0;
      length = capped_product(length, size(id));
      if (place == 0 || buffer.axes[place - 1].ends_dimension) length = 1, --d;
    }
  }

 private:
  bool has_its_shape(const Buffer& buffer) const {
    const bool stretches = buffer.role == Role::input;
    const i64* found = buffer.view.sizes;
    i64 length = 1;
    for (const Axis axis : buffer.axes) {
      if (axis.id == kGroup) {
        if (!stretches && buffer.group_rank() != group_rank_) return false;
        for (int slot = kMaxRank - buffer.group_rank(); slot < kMaxRank; ++slot, ++found) {
          if (*found != extent(slot) && !(stretches && *found == 1)) return false;
        }
        continue;
      }
      length = capped_product(length, size(axis.id));
      if (!axis.ends_dimension) continue;
      if (length != *found++) return false;
      length = 1;
    }
    return true;
  }

  int group_rank_ = 0;
  i64 extents_[kSlots] = {};
};

}  // namespace kg::host
