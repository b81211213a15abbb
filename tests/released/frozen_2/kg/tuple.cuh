// kgen:aaf729000fa8a3b3 (a checksum: kgen build will not overwrite edits without --force)
// A few values of different types, and lists of types and numbers.
#pragma once

#include "pack.cuh"

namespace kg {

template <typename... Members>
struct Types {
  static constexpr int count = sizeof...(Members);
};

template <int... Members>
struct Numbers {};

namespace detail {

template <int Count, int... Done>
struct CountUp : CountUp<Count - 1, Count - 1, Done...> {};
template <int... Done>
struct CountUp<0, Done...> {
  using type = Numbers<Done...>;
};

template <int Place, typename List>
struct TypeAt;
template <int Place, typename First, typename... Rest>
struct TypeAt<Place, Types<First, Rest...>> : TypeAt<Place - 1, Types<Rest...>> {};
template <typename First, typename... Rest>
struct TypeAt<0, Types<First, Rest...>> {
  using type = First;
};

template <int Place, typename T>
struct Slot {
  T value;
};

template <typename Places, typename... Members>
struct Slots;
template <int... Places, typename... Members>
struct Slots<Numbers<Places...>, Members...> : Slot<Places, Members>... {};

template <int... Members>
KG_FUNCTION constexpr int number_at(int place) {
  const int members[] = {Members..., 0};
  return members[place];
}

template <int... Members>
KG_FUNCTION constexpr int sum_before(int place) {
  int sum = 0;
  for (int earlier = 0; earlier < place; ++earlier) sum += number_at<Members...>(earlier);
  return sum;
}

}  // namespace detail

template <int Count>
using NumbersBelow = typename detail::CountUp<Count>::type;

template <int Place, typename List>
using type_at = typename detail::TypeAt<Place, List>::type;

// Its members lie in memory as a struct's would.
template <typename... Members>
struct Tuple : detail::Slots<NumbersBelow<sizeof...(Members)>, Members...> {
  static constexpr int count = sizeof...(Members);
};

template <int Place, typename T>
KG_DEVICE T& get(detail::Slot<Place, T>& slot) { return slot.value; }
template <int Place, typename T>
KG_DEVICE const T& get(const detail::Slot<Place, T>& slot) { return slot.value; }

template <typename... Members>
KG_DEVICE Tuple<Members...> tuple(const Members&... members) { return {{{members}...}}; }

}  // namespace kg
