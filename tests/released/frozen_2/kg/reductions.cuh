// kgen:59fd52d0cdafaf86 (a checksum: kgen build will not overwrite edits without --force)
// Reductions within one thread. Each starts empty, is given its values in ascending position, and
// then has a result(). `Long` says that there may be too many values to round at every step.
#pragma once

#include "floats.cuh"
#include "integers.cuh"

namespace kg {
namespace detail {

// The identities of maximum and minimum.
template <typename T>
KG_FUNCTION T bottom() {
  if constexpr (is_integer<T>) {
    return least<T>;
  } else {
    return -inf<T>;
  }
}

template <typename T>
KG_FUNCTION T top() {
  if constexpr (is_integer<T>) {
    return greatest<T>;
  } else {
    return inf<T>;
  }
}

template <typename R, bool Long>
using running_t = conditional_t<Long, f64, R>;

// The first NaN wins, or else the first of the greatest (or least) values.
template <typename T, bool Max>
struct ArgExtreme {
  T best = Max ? bottom<T>() : top<T>();
  i64 position = 0, count = 0;

  KG_FUNCTION void add(T value) {
    if (best == best && !(Max ? value <= best : value >= best)) {
      best = value;
      position = count;
    }
    ++count;
  }
  KG_FUNCTION i64 result() const { return position; }
};

}  // namespace detail

template <typename T, bool Long = false>
struct Sum {
  conditional_t<is_integer<T>, T, detail::running_t<T, Long>> total = 0;

  KG_FUNCTION void add(T value) {
    if constexpr (is_integer<T>) {
      total = kg::add(total, value);
    } else {
      total += value;
    }
  }
  KG_FUNCTION T result() const { return T(total); }
};

// With no wider type to add in, what each step rounds away is added up beside the total.
template <>
struct Sum<f64, true> {
  f64 total = 0, lost = 0;

  KG_FUNCTION void add(f64 value) {
    const f64 next = total + value, taken = next - total;
    lost += (total - (next - taken)) + (value - taken);
    total = next;
  }
  KG_FUNCTION f64 result() const { return isfinite(lost) ? total + lost : total; }
};

template <typename T>
struct Prod {
  T product = 1;

  KG_FUNCTION void add(T value) {
    if constexpr (is_integer<T>) {
      product = mul(product, value);
    } else {
      product *= value;
    }
  }
  KG_FUNCTION T result() const { return product; }
};

template <typename T>
struct Max {
  T best = detail::bottom<T>();

  KG_FUNCTION void add(T value) { best = maximum(best, value); }
  KG_FUNCTION T result() const { return best; }
};

template <typename T>
struct Min {
  T best = detail::top<T>();

  KG_FUNCTION void add(T value) { best = minimum(best, value); }
  KG_FUNCTION T result() const { return best; }
};

template <typename T>
using ArgMax = detail::ArgExtreme<T, true>;

template <typename T>
using ArgMin = detail::ArgExtreme<T, false>;

struct Any {
  bool found = false;

  KG_FUNCTION void add(bool value) { found |= value; }
  KG_FUNCTION bool result() const { return found; }
};

struct All {
  bool holds = true;

  KG_FUNCTION void add(bool value) { holds &= value; }
  KG_FUNCTION bool result() const { return holds; }
};

template <typename R, bool Long = false>
struct Mean {
  Sum<R, Long> sum;
  i64 count = 0;

  KG_FUNCTION void add(R value) {
    sum.add(value);
    ++count;
  }
  KG_FUNCTION R result() const {
    if constexpr (is_same<R, f32>) {
      return R(sum.total / count);  // before narrowing, which may overflow
    } else {
      return sum.result() / count;
    }
  }
};

// Welford's update, on distances from the first value: a running mean of the values themselves
// would be rounded at their magnitude, which may be far above their spread.
template <typename R, bool Long = false>
struct Var {
  using Running = detail::running_t<R, Long>;
  Running origin = 0, mean = 0, squares = 0;
  i64 count = 0;

  KG_FUNCTION void add(R value) {
    if (count++ == 0) origin = value;
    const Running distance = value - origin, step = distance - mean;
    mean += step * (1 / Running(count));
    squares += step * (distance - mean);
  }
  KG_FUNCTION R result() const { return R(squares / count); }
};

// `rest` is the sum of exp(value - peak) over all values but the peak itself, so that a result
// near zero keeps its digits. Testing for equality keeps like infinities from being subtracted.
template <typename R, bool Long = false>
struct LogSumExp {
  using Running = detail::running_t<R, Long>;
  R peak = -inf<R>;
  Running rest = 0;

  KG_FUNCTION void add(R value) {
    const bool is_peak = value > peak;
    if (Long && is_peak) {
      // In full precision: over a rising sequence the errors of these factors multiply.
      rest = (rest + 1) * libm::exp(Running(peak) - value);
    } else {
      const R ratio = value == peak ? R(1) : libm::exp(-abs(value - peak));
      rest = is_peak ? (rest + 1) * ratio : rest + ratio;
    }
    if (is_peak) peak = value;
  }
  KG_FUNCTION R result() const { return R(peak + libm::log1p(rest)); }
};

}  // namespace kg
