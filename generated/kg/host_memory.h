// kgen:50a48bda37f9cfa2 (a checksum: kgen build will not overwrite edits without --force)
// The last checks before anything is written: overlap, and room in the caller's workspace.
#pragma once

#include "host_device.h"
#include "host_lists.h"
#include "host_overlap.h"
#include "host_stage.h"

namespace kg::host {

// In bytes.
struct Scratch {
  i64 needed = 0, useful = 0;
};

// What to do with a call that passes its checks.
struct Request {
  size_t* size_wanted;  // if set, only say how much workspace it needs
  void* workspace;
  size_t workspace_size;
  kgen_stream stream;
  unsigned* errors;
  Scratch* scratch_wanted = nullptr;  // if set, a stage only says what it wants

  bool is_measuring() const { return scratch_wanted != nullptr; }

  Request measuring(Scratch& scratch) const {
    Request request = *this;
    request.scratch_wanted = &scratch;
    return request;
  }

  kgen_status want_scratch(i64 bytes) const {
    scratch_wanted->needed = maximum(scratch_wanted->needed, bytes);
    return could_use_scratch(bytes);
  }

  // It must then see how much the call has.
  kgen_status could_use_scratch(i64 bytes) const {
    scratch_wanted->useful = maximum(scratch_wanted->useful, bytes);
    return KGEN_OK;
  }
};

namespace detail {

constexpr u64 kWorkspaceAlignment = 256;

// Whether a piece of `a` overlaps one of `b`, unless `is_harmless` with their numbers. The bounds
// of a batch of pieces rule most pairs out, and their hull rules out whole lists that are in order.
template <typename Buffer, typename Test>
bool pieces_overlap(const Buffer& a, const Buffer& b, Test is_harmless) {
  constexpr size_t kBatch = 256;
  for (size_t batch = 0; batch < a.pieces.count; batch += kBatch) {
    u64 starts[kBatch], sizes[kBatch], low = ~u64(0), high = 0;
    size_t held = 0;
    for (size_t j = &a == &b ? batch + 1 : 0; j < b.pieces.count; ++j) {
      for (; held < kBatch && batch + held < (&a == &b ? j : a.pieces.count); ++held) {
        const View view = piece(a, batch + held);
        starts[held] = view.first(), sizes[held] = u64(view.bytes);
        if (view.count > 0 && view.first() < low) low = view.first();
        if (view.count > 0 && view.first() + view.bytes > high) high = view.first() + view.bytes;
      }
      const View view = piece(b, j);
      if (low >= high || !view.meets(low, high - low)) continue;
      for (size_t i = 0; i < held; ++i) {
        if (!view.meets(starts[i], sizes[i]) || is_harmless(batch + i, j)) continue;
        if (may_overlap(piece(a, batch + i), view)) return true;
      }
    }
  }
  return false;
}

template <typename Call>
bool writes_overlap(const Call& call) {
  for (int w = 0; w < Call::kTensors; ++w) {
    const auto& written = call.buffers[w];
    if (!written.is_result()) continue;
    for (size_t number = 0; number < written.pieces.count; ++number) {
      if (may_overlap_itself(piece(written, number))) return true;
    }
    for (int t = 0; t <= w; ++t) {
      const auto never = [](size_t, size_t) { return false; };
      const auto& other = call.buffers[t];
      if (other.is_result() && pieces_overlap(other, written, never)) return true;
    }
  }
  return false;
}

// Whether each thread sees one element of both operands, within this piece if they are lists.
template <typename Stage>
bool same_walk(const Stage& stage, int read, int written, size_t number) {
  auto a = stage.operands[read], b = stage.operands[written];
  const auto &source = stage.buffer(read), &target = stage.buffer(written);
  if (a.is_indexed() || b.is_indexed() || source.is_list() != target.is_list()) return false;
  if (stage.is_algorithm || stage.is_repeated) return false;
  if (a.is_per_row) return false;  // one thread writes it, while others may yet read it
  // A spare lane repeats a neighbour's work, and must not check an index that has been replaced.
  for (const auto& other : stage.operands) {
    if (stage.has_checks && any(other.depends, [&](int t) { return t == read; })) return false;
  }
  const View from = piece(source, number), to = piece(target, number);
  if (source.is_list()) {
    stage.call.find_strides(source, from, a.strides);
    stage.call.find_strides(target, to, b.strides);
  }
  return from.data == to.data && from.element_bytes == to.element_bytes && a.offset == b.offset &&
         all(stage.slots, [&](int slot) { return a.strides[slot] == b.strides[slot]; });
}

// Whether the reader's stage, or one that may run before it, would overwrite what it reads.
template <typename Stage>
bool is_spoiled(Items<Stage> stages, const Stage& reader, int read) {
  for (const Stage* writer = stages.begin(); writer < stages.end(); ++writer) {
    if (writer > &reader && !(writer->is_repeated && reader.is_repeated)) continue;
    for (int w = 0; writer->count > 0 && w < writer->tensors; ++w) {
      if (!(writer->operands[w].use & kWritten) || !writer->buffer(w).is_result()) continue;
      const auto in_place = [&](size_t i, size_t j) {
        return writer == &reader && i == j && same_walk(reader, read, w, i);
      };
      if (pieces_overlap(reader.buffer(read), writer->buffer(w), in_place)) return true;
    }
  }
  return false;
}

template <typename Buffer>
i128 room_for(const Buffer& buffer) {
  if (buffer.role == Role::workspace) return i128(buffer.view.bytes) + kWorkspaceAlignment - 1;
  i128 bytes = 0;
  for (size_t number = 0; number < buffer.pieces.count; ++number) {
    bytes += i128(piece(buffer, number).bytes) + kVectorBytes - 1;
  }
  return bytes;
}

template <typename Buffer>
kgen_status move_to(u64& next, Buffer& buffer, kgen_stream stream) {
  if (buffer.role == Role::workspace) {
    next += -next % kWorkspaceAlignment;
    buffer.view.data = reinterpret_cast<char*>(next);
    next += u64(buffer.view.bytes);
    return KGEN_OK;
  }
  buffer.copies = next;
  for (size_t number = 0; number < buffer.pieces.count; ++number) {
    View view = piece(buffer, number);
    if (view.count == 0) continue;
    const char* const original = view.data - view.before;
    view.relocate(next);
    KG_TRY(copy(view.data - view.before, original, view.bytes, stream));
    buffer.view.data = view.data;
  }
  return KGEN_OK;
}

}  // namespace detail

// Whether any stage will write to one of the call's tensors. If none will, none need run.
template <typename Stage, size_t Count>
bool has_work(const Stage (&stages)[Count]) {
  return any(stages, [](const Stage& stage) {
    return stage.count > 0 && any(stage.operands, [&](const auto& operand) {
             return operand.use & kWritten && stage.call.buffers[operand.buffer].is_result();
           });
  });
}

// Places the stages' own arrays in the workspace, and copies there each input that a write would
// spoil. It queues nothing unless the call is sure to run.
template <typename Stage, size_t Count>
KG_OUT_OF_LINE kgen_status prepare(typename Stage::Call& call, const Stage (&stages)[Count],
                                   const Request& request, Scratch scratch = {}) {
  using Call = typename Stage::Call;
  if (detail::writes_overlap(call)) return KGEN_OVERLAP;
  bool moves[Call::kBuffers] = {};
  const Items<Stage> running(stages, has_work(stages) ? Count : 0);
  for (const Stage& stage : running) {
    if (stage.count == 0) continue;
    KG_TRY(stage.status);
    for (int t = 0; t < stage.tensors; ++t) {
      const Role role = stage.buffer(t).role;
      const bool is_read = role == Role::input && stage.operands[t].use & kLoaded;
      bool& moved = moves[stage.operands[t].buffer];
      if (!moved) moved = is_read ? detail::is_spoiled(running, stage, t) : role == Role::workspace;
    }
  }
  i128 needed = 0;
  for (int t = 0; t < Call::kBuffers; ++t) {
    if (moves[t]) needed += detail::room_for(call.buffers[t]);
  }
  const auto room_for = [](i128 bytes) {
    return bytes ? bytes + detail::kWorkspaceAlignment - 1 : 0;
  };
  const bool is_roomy =
      request.workspace && request.workspace_size >= needed + room_for(scratch.useful);
  call.scratch_bytes = request.size_wanted || is_roomy ? scratch.useful : scratch.needed;
  needed += room_for(call.scratch_bytes);
  if (needed > greatest<i64>) return KGEN_BAD_SHAPE;
  if (request.size_wanted) *request.size_wanted = size_t(needed);
  if (request.size_wanted || needed == 0) return KGEN_OK;

  if (request.workspace_size < needed) return KGEN_SMALL_WORKSPACE;
  if (!request.workspace) return KGEN_NULL_ARGUMENT;
  u64 next = reinterpret_cast<u64>(request.workspace);
  for (const auto& buffer : call.buffers) {
    for (size_t number = 0; number < buffer.pieces.count; ++number) {
      if (piece(buffer, number).meets(next, u64(needed))) return KGEN_OVERLAP;
    }
  }
  for (int t = 0; t < Call::kBuffers; ++t) {
    if (!moves[t]) continue;
    KG_TRY(detail::move_to(next, call.buffers[t], request.stream));
  }
  if (call.scratch_bytes) {
    call.scratch = reinterpret_cast<char*>(next + -next % detail::kWorkspaceAlignment);
  }
  return KGEN_OK;
}

}  // namespace kg::host
