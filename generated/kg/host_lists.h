// kgen:e7810b0c5669bcaa (a checksum: kgen build will not overwrite edits without --force)
// Checks a call's lists, and lets the rest of it see each as the tensor that its pieces make, as
// kgen/runtime/lists.py does. Pieces are read again whenever they are needed, so nothing is kept.
#pragma once

#include "host_call.h"

namespace kg::host {

// With the dimensions of the joined tensor. A buffer that is no list is its own only piece.
template <typename Buffer>
View piece(const Buffer& buffer, size_t number) {
  if (!buffer.is_list()) return buffer.view;
  View view;
  read_view(buffer.pieces.first[number], view);
  if (buffer.own == kNone) view.sizes[view.rank++] = 1;
  return view;
}

template <typename Buffer>
i64 width(const Buffer& list, size_t number) {
  return list.own == kNone ? 1 : list.pieces.first[number].sizes[list.joined_dim];
}

// The pieces differ along `own`, and `joined` takes its place. With no `own`, it comes last.
template <typename Call>
KG_OUT_OF_LINE kgen_status join(Call& call, int t, int joined, int own = kNone) {
  auto& list = call.buffers[t];
  View& whole = list.view;
  list.joined = joined, list.own = own;
  list.joined_dim = own == kNone ? whole.rank : list.dimension(own);
  if (list.joined_dim == kMaxRank) return KGEN_BAD_SHAPE;

  i128 total = 0;
  for (size_t number = 0; number < list.pieces.count; ++number) {
    View view;
    KG_TRY(read_view(list.pieces.first[number], view));
    if (list.pieces.first[number].dtype != list.pieces->dtype) return KGEN_BAD_DTYPE;
    if (view.rank != whole.rank) return KGEN_BAD_SHAPE;
    for (int d = 0; d < view.rank; ++d) {
      if (d != list.joined_dim && view.sizes[d] != whole.sizes[d]) return KGEN_BAD_SHAPE;
    }
    if ((total += width(list, number)) > greatest<i64>) return KGEN_BAD_SHAPE;
  }
  for (const auto& other : call.buffers) {
    if (other.joined != joined || other.own != own) continue;
    if (other.pieces.count != list.pieces.count) return KGEN_BAD_SHAPE;
    for (size_t number = 0; number < list.pieces.count; ++number) {
      if (width(other, number) != width(list, number)) return KGEN_BAD_SHAPE;
    }
  }

  whole.sizes[list.joined_dim] = i64(total);
  for (i64& stride : whole.strides) stride = 0;
  for (int place = 0; place < list.axes.size(); ++place) {
    if (list.axes[place].id == own) list.axes[place].id = joined;
  }
  if (own == kNone) list.axes.add(joined), ++whole.rank;
  return KGEN_OK;
}

template <typename Buffer>
KG_OUT_OF_LINE kgen_status match_widths(const Buffer& list, Items<int64_t> widths) {
  if (any(widths, [](int64_t stated) { return stated < 0; })) return KGEN_BAD_VALUE;
  if (widths.count != list.pieces.count) return KGEN_BAD_SHAPE;
  for (size_t number = 0; number < widths.count; ++number) {
    if (width(list, number) != widths.first[number]) return KGEN_BAD_SHAPE;
  }
  return KGEN_OK;
}

// Every piece has this width, but for a shorter last one. An empty axis makes one empty piece.
template <typename Buffer>
KG_OUT_OF_LINE kgen_status match_width(const Buffer& list, Number each) {
  i64 left = list.view.sizes[list.joined_dim];
  if (!each.integral() || each.integer() < (left > 0)) return KGEN_BAD_VALUE;
  for (size_t number = 0; number < list.pieces.count; ++number) {
    const i64 wanted = minimum(each, left).template as<i64>();
    if (width(list, number) != wanted || (number > 0 && left == 0)) return KGEN_BAD_SHAPE;
    left -= wanted;
  }
  return KGEN_OK;
}

}  // namespace kg::host
