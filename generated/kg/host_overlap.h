// kgen:62f3677e0a5a7487 (a checksum: kgen build will not overwrite edits without --force)
// Whether strided views share memory.
#pragma once

#include "host_view.h"

namespace kg::host {

// A sum of terms `step * i`, each with its own i from 0 to `most`.
class Sum {
 public:
  void add(i64 step, i128 most) {
    if (step == 0 || most == 0) return;
    int place = 0;
    while (place < count_ && terms_[place].step > step) ++place;
    if (place == count_ || terms_[place].step != step) {
      for (int i = count_++; i > place; --i) terms_[i] = terms_[i - 1];
      terms_[place] = {step, 0};
    }
    terms_[place].most += most;
  }

  // False only if the sum is never from `low` to `high`. The problem is NP-hard, so a search
  // that runs long gives up and says true.
  bool may_reach(i128 low, i128 high) const {
    int tries = 10000;
    return search(0, low, high, tries);
  }

 private:
  bool search(int first, i128 low, i128 high, int& tries) const {
    if (high < 0) return false;
    if (low <= 0 || --tries < 0) return true;
    i128 reach = 0;
    i64 divisor = 0;
    for (int i = first; i < count_; ++i) {
      reach += terms_[i].step * terms_[i].most;
      divisor = gcd(divisor, terms_[i].step);
    }
    if (low > reach || high / divisor * divisor < low) return false;
    const auto [step, most] = terms_[first];
    const i128 rest = reach - step * most;
    for (i128 i = high / step < most ? high / step : most; i >= 0 && step * i + rest >= low; --i) {
      if (search(first + 1, low - step * i, high - step * i, tries)) return true;
    }
    return false;
  }

  struct Term {
    i64 step;
    i128 most;
  } terms_[2 * kMaxRank];  // the largest step first
  int count_ = 0;
};

// Counts up from the first byte of `a` and down from the last element of `b`, until they meet.
inline bool may_overlap(const View& a, const View& b) {
  if (b.count == 0 || !a.meets(b.first(), b.bytes)) return false;
  Sum sum;
  for (int d = 0; d < a.rank; ++d) sum.add(abs(a.strides[d]) * a.element_bytes, a.sizes[d] - 1);
  for (int d = 0; d < b.rank; ++d) sum.add(abs(b.strides[d]) * b.element_bytes, b.sizes[d] - 1);
  const i128 last_byte = i128(b.first()) + b.bytes - 1 - a.first();
  return sum.may_reach(last_byte - (a.element_bytes - 1) - (b.element_bytes - 1), last_byte);
}

// Two indices meet if they first differ on some axis, and the later axes can undo that step.
inline bool may_overlap_itself(const View& view) {
  for (int axis = 0; axis < view.rank && view.count > 0; ++axis) {
    if (view.sizes[axis] == 1) continue;
    Sum sum;
    sum.add(abs(view.strides[axis]), view.sizes[axis] - 2);
    i128 target = -abs(view.strides[axis]);
    for (int later = axis + 1; later < view.rank; ++later) {
      sum.add(abs(view.strides[later]), 2 * i128(view.sizes[later] - 1));
      target += abs(view.strides[later]) * (view.sizes[later] - 1);
    }
    if (sum.may_reach(target, target)) return true;
  }
  return false;
}

}  // namespace kg::host
