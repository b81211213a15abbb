// kgen:f061b23dc8eda0f2 (a checksum: kgen build will not overwrite edits without --force)
// Sequences that need no heap.
#pragma once

#include <initializer_list>

#include "abi.h"

namespace kg::host {

// Up to `Most` items, which it holds itself.
template <typename T, int Most>
class Bounded {
 public:
  Bounded() = default;
  Bounded(std::initializer_list<T> items) {
    for (const T& item : items) add(item);
  }

  T& add(const T& item) { return items_[size_++] = item; }
  void cut_to(int size) { size_ = size; }
  void move(int from, int to) {
    const T item = items_[from];
    for (; from < to; ++from) items_[from] = items_[from + 1];
    for (; from > to; --from) items_[from] = items_[from - 1];
    items_[to] = item;
  }

  int size() const { return size_; }
  T& operator[](int place) { return items_[place]; }
  const T& operator[](int place) const { return items_[place]; }
  T& last() { return items_[size_ - 1]; }
  const T& last() const { return items_[size_ - 1]; }
  const T* begin() const { return items_; }
  const T* end() const { return items_ + size_; }

 private:
  T items_[Most] = {};
  int size_ = 0;
};

// Items that its maker holds. It can stand for a pointer to the first.
template <typename T>
struct Items {
  Items(const T* first = nullptr, size_t count = 1) : first(first), count(first ? count : 0) {}

  operator const T*() const { return first; }
  const T* operator->() const { return first; }
  const T* begin() const { return first; }
  const T* end() const { return first + count; }

  const T* first;
  size_t count;
};

}  // namespace kg::host
