// kgen:bf077a7d578ef45c (a checksum: kgen build will not overwrite edits without --force)
// Presents each of the four transforms as a forward complex one, between a stage's two ports.
//
// An inverse is conjugated on both sides. An even number of reals is *packed* in pairs, into a
// complex row of half the length, whose transform the roots of the whole length take apart.
#pragma once

#include "fft_butterflies.cuh"
#include "ports.cuh"

namespace kg::fft {

enum Group { batch, source, target };
enum class Kind { fft, ifft, rfft, irfft };

template <Kind K, typename Space, typename Input, typename Result>
struct Signal {
  using Index = typename Space::Index;
  using Real = real_t<typename Input::template Handed<>>;
  using Number = Complex<Real>;

  const Space& space;
  const Input input;
  const Result result;
  const bool is_packed;
  const Index length;  // of the complex rows
  const Circle<Real, Index> circle{is_packed ? 2 * length : length};
  const Real scale = Real(1) / Real(circle.n);

  KG_DEVICE Index rows() const { return space.template count<batch>(); }

  // If so, results come in pairs through `split`, and not one by one through `write`.
  static constexpr bool may_split = K == Kind::rfft;
  KG_DEVICE bool splits() const { return may_split && is_packed; }

  KG_DEVICE Number read(Index row, Index i) const {
    if constexpr (K == Kind::fft) {
      return take<1>(row, i)[0];
    } else if constexpr (K == Kind::ifft) {
      return conj(take<1>(row, i)[0]);
    } else if constexpr (K == Kind::rfft) {
      if (!is_packed) return take<1>(row, i)[0];
      if constexpr (Space::template rank<source> == 1) {
        const auto pair = take<2>(row, 2 * i);
        return {pair[0], pair[1]};
      } else {
        return {take<1>(row, 2 * i)[0], take<1>(row, 2 * i + 1)[0]};
      }
    } else if (is_packed) {
      const Number low = conj(bin(row, i)), high = bin(row, length - i);
      return low + high + times_minus_i(low - high) * circle(i);
    } else {
      const Number z = bin(row, lesser(i, length - i));
      return 2 * i < length ? conj(z) : z;
    }
  }

  KG_DEVICE void write(Index row, Index k, Number z) const {
    if constexpr (K == Kind::fft) {
      give(row, k, z);
    } else if constexpr (K == Kind::ifft) {
      give(row, k, conj(z) * scale);
    } else if constexpr (K == Kind::rfft) {
      if (2 * k < length) give(row, k, Number(z.real, k == 0 ? Real(0) : z.imag));
    } else if (!is_packed) {
      give(row, k, z.real * scale);
    } else if constexpr (Space::template rank<target> == 1) {
      give(row, 2 * k, z.real * scale, -z.imag * scale);
    } else {
      give(row, 2 * k, z.real * scale);
      give(row, 2 * k + 1, -z.imag * scale);
    }
  }

  KG_DEVICE Index pairs() const { return length / 2 + 1; }
  KG_DEVICE Index mirror(Index k) const { return k == 0 ? 0 : length - k; }

  // Writes bins k and length - k, given results k and mirror(k).
  KG_DEVICE void split(Index row, Index k, Number low, Number high) const {
    if constexpr (K == Kind::rfft) {
      const Number even = (low + conj(high)) * Real(0.5);
      const Number odd = times_minus_i(low - conj(high)) * Real(0.5) * circle(k);
      give(row, k, even + odd);
      if (2 * k != length) give(row, length - k, conj(even - odd));
    }
  }

 private:
  template <int Vec>
  KG_DEVICE auto take(Index row, Index i) const {
    const auto site = input.at(space.template locate<batch>(row), space.template locate<source>(i));
    return site.template run<source, Vec>();
  }

  // Those that the input lacks are zero, and the two at the ends of a real signal's are real.
  KG_DEVICE Number bin(Index row, Index k) const {
    const Index last = space.template count<source>() - 1;
    const Number z = take<1>(row, lesser(k, last))[0];
    const bool is_real = k == 0 || 2 * k == circle.n;
    return {k > last ? Real(0) : z.real, k > last || is_real ? Real(0) : z.imag};
  }

  template <typename T, typename... More>
  KG_DEVICE void give(Index row, Index k, T first, More... more) const {
    Lanes<T, 1 + sizeof...(More)> lanes;
    lanes[0] = first;
    ((lanes[1] = more), ...);
    const auto where = space.template locate<target>(k);
    const auto site = result.at(space.template locate<batch>(row), where);
    site.template run<target, 1 + sizeof...(More)>(lanes);
  }
};

// A template argument that is `either` leaves the answer to the launch.
inline constexpr int either = -1;

template <int Fixed>
KG_DEVICE int decided(int given) { return Fixed == either ? given : Fixed; }

// Length is that of the complex rows, if it is compiled in.
template <Kind K, int Packed, int Length = 0, typename Ports>
KG_DEVICE auto signal(const Ports& ports) {
  const auto count = ports.space.template count<K == Kind::irfft ? target : source>();
  const bool is_packed = (K == Kind::rfft || K == Kind::irfft) && decided<Packed>(count % 2 == 0);
  using Made = Signal<K, decltype(ports.space), decltype(ports.input()), decltype(ports.result())>;
  return Made{ports.space, ports.input(), ports.result(), is_packed,
              Length > 0 ? Length : is_packed ? count / 2 : count};
}

}  // namespace kg::fft
