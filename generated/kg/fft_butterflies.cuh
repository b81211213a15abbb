// kgen:1b7bb5b126d0f983 (a checksum: kgen build will not overwrite edits without --force)
// Roots of unity, and discrete Fourier transforms short enough for one thread's registers.
#pragma once

#include "pack.cuh"

namespace kg::fft {

template <typename R>
KG_FUNCTION constexpr Complex<R> conj(Complex<R> z) { return {z.real, -z.imag}; }

template <typename R>
KG_FUNCTION constexpr Complex<R> times_minus_i(Complex<R> z) { return {z.imag, -z.real}; }

// 1 / First! - square / (First + 2)! + ..., up to the term of Last!.
template <int First, int Last, typename R>
KG_FUNCTION constexpr R taylor(R square, f64 coefficient = 1) {
  if constexpr (First + 2 > Last) {
    return R(coefficient);
  } else {
    const f64 next = -coefficient / ((First + 1) * (First + 2));
    return R(coefficient) + square * taylor<First + 2, Last>(square, next);
  }
}

// The n-th roots of unity, each to about an ulp. Working one out costs less than loading it would.
template <typename R, typename Index = int>
struct Circle {
  Index n;
  R quarters, radians;  // for each step of k, and of 4k

  KG_FUNCTION constexpr explicit Circle(Index count)
      : n(count), quarters(R(4) / R(count)), radians(R(1.5707963267948966) / R(count)) {}

  // exp(-2 pi i k / n), for 0 <= k <= n. Whole quarter turns are taken off exactly, in integers.
  KG_FUNCTION constexpr Complex<R> operator()(Index k) const {
    using Unsigned = unsigned_of_size<sizeof(Index)>;
    constexpr int degree = sizeof(R) == 4 ? 10 : 18;
    const int turns = int(R(k) * quarters + R(0.5));
    const R angle = R(Index(4 * Unsigned(k) - Unsigned(turns) * Unsigned(n))) * radians;
    const R cosine = taylor<0, degree>(angle * angle);
    const R sine = angle * taylor<1, degree>(angle * angle);
    const R real = turns & 1 ? -sine : cosine, imag = turns & 1 ? -cosine : -sine;
    return {turns & 2 ? -real : real, turns & 2 ? -imag : imag};
  }
};

// All of them, as constants.
template <typename R, int N>
struct Roots {
  R real[N] = {}, imag[N] = {};

  KG_FUNCTION constexpr Roots() {
    for (int k = 0; k < N; ++k) {
      const c128 root = Circle<f64>(N)(k);
      real[k] = R(root.real);
      imag[k] = R(root.imag);
    }
  }

  KG_FUNCTION Complex<R> turn(Complex<R> z, int k) const {
    if (k == 0) return z;
    if (4 * k == N) return times_minus_i(z);
    return z * Complex<R>(real[k], imag[k]);
  }
};

KG_FUNCTION constexpr int first_factor(int n) {
  if (n % 4 == 0 && n > 4) return 4;
  int factor = 2;
  while (factor < n && n % factor != 0) ++factor;
  return factor;
}

// In place, and in order.
template <int N, typename R>
KG_DEVICE void butterfly(Complex<R> (&z)[N]) {
  [[maybe_unused]] constexpr Roots<R, N> roots;
  if constexpr (N == 2) {
    const Complex<R> first = z[0];
    z[0] = first + z[1];
    z[1] = first - z[1];
  } else if constexpr (first_factor(N) == N) {
    // An odd prime. Terms i and N - i have one cosine and opposite sines, as have k and N - k.
    constexpr int half = N / 2;
    const Complex<R> first = z[0];
    Complex<R> sums[half], differences[half];
    #pragma unroll
    for (int i = 1; i <= half; ++i) {
      sums[i - 1] = z[i] + z[N - i];
      differences[i - 1] = z[i] - z[N - i];
      z[0] = z[0] + sums[i - 1];
    }
    #pragma unroll
    for (int k = 1; k <= half; ++k) {
      Complex<R> even = first + sums[0] * roots.real[k], odd = differences[0] * roots.imag[k];
      #pragma unroll
      for (int i = 2; i <= half; ++i) {
        even = even + sums[i - 1] * roots.real[i * k % N];
        odd = odd + differences[i - 1] * roots.imag[i * k % N];
      }
      z[k] = even - times_minus_i(odd);
      z[N - k] = even + times_minus_i(odd);
    }
  } else if constexpr (N > 1) {
    constexpr int rows = first_factor(N), columns = N / rows;
    Complex<R> grid[rows][columns];
    #pragma unroll
    for (int column = 0; column < columns; ++column) {
      Complex<R> line[rows];
      #pragma unroll
      for (int row = 0; row < rows; ++row) line[row] = z[row * columns + column];
      butterfly(line);
      #pragma unroll
      for (int row = 0; row < rows; ++row) grid[row][column] = roots.turn(line[row], row * column);
    }
    #pragma unroll
    for (int row = 0; row < rows; ++row) {
      butterfly(grid[row]);
      #pragma unroll
      for (int column = 0; column < columns; ++column) z[column * rows + row] = grid[row][column];
    }
  }
}

// Multiplies z[i] by root k * i. Every fourth is worked out afresh, so errors cannot build up.
template <int N, typename R>
KG_DEVICE void twiddle(Complex<R> (&z)[N], const Circle<R>& circle, int k) {
  const Complex<R> once = circle(k), twice = once * once;
  const Complex<R> near[4] = {R(1), once, twice, twice * once};
  Complex<R> far = R(1);
  #pragma unroll
  for (int i = 1; i < N; ++i) {
    if (i % 4 == 0) far = circle(k * i);
    z[i] *= i < 4 ? near[i] : i % 4 == 0 ? far : far * near[i % 4];
  }
}

}  // namespace kg::fft
