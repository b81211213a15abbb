// Neighbouring elements that move between memory and registers in one access of up to 16 bytes.
#pragma once

#include "types.cuh"

#define KG_DEVICE __device__ __forceinline__

namespace kg {

template <typename T>
KG_DEVICE T lesser(T a, T b) { return a < b ? a : b; }
template <typename T>
KG_DEVICE T greater(T a, T b) { return a < b ? b : a; }

// Vec elements, kept as the words that were loaded. Taking them apart makes a thread wait for
// memory, so that is left until all of its loads are on their way.
template <typename T, int Vec>
struct alignas(sizeof(T) * Vec) Pack {
  static constexpr int bytes = sizeof(T) * Vec;
  using Bits = unsigned_of_size<sizeof(T)>;
  using Word = unsigned_of_size<sizeof(T) == 8 ? 8 : bytes < 4 ? bytes : 4>;
  static constexpr int word_count = bytes / sizeof(Word);
  static constexpr int per_word = Vec / word_count;

  Word words[word_count];

  KG_DEVICE T operator[](int lane) const {
    return bitcast<T>(Bits(words[lane / per_word] >> (lane % per_word * 8 * sizeof(T))));
  }
};

// The pack whose lanes are element(0), element(1), and so on.
template <typename T, int Vec, typename Element>
KG_DEVICE Pack<T, Vec> make_pack(Element element) {
  using P = Pack<T, Vec>;
  P pack{};
  #pragma unroll
  for (int lane = 0; lane < Vec; ++lane) {
    const auto bits = typename P::Word(bitcast<typename P::Bits>(element(lane)));
    pack.words[lane / P::per_word] |= bits << (lane % P::per_word * 8 * sizeof(T));
  }
  return pack;
}

// Vec elements that a formula writes.
template <typename T, int Vec>
struct Lanes {
  T values[Vec];

  Lanes() = default;

  KG_DEVICE explicit Lanes(const Pack<T, Vec>& pack) {
    #pragma unroll
    for (int lane = 0; lane < Vec; ++lane) values[lane] = pack[lane];
  }

  KG_DEVICE T& operator[](int lane) { return values[lane]; }
  KG_DEVICE T operator[](int lane) const { return values[lane]; }
};

// One element. Any byte but zero is a true bool.
template <typename T>
KG_DEVICE T read(const T* address) {
  return bitcast<T>(*reinterpret_cast<const unsigned_of_size<sizeof(T)>*>(address));
}

// How many elements `address` is past the start of an aligned pack.
template <int Vec, typename T>
KG_DEVICE int skew(const T* address) {
  return int(reinterpret_cast<u64>(address) / sizeof(T) % Vec);
}

template <int Vec, typename T>
KG_DEVICE Pack<T, Vec> load(const T* aligned) {
  return *reinterpret_cast<const Pack<T, Vec>*>(aligned);
}

template <typename T, int Vec>
KG_DEVICE void store(T* aligned, const Lanes<T, Vec>& lanes) {
  const auto pack = make_pack<T, Vec>([&](int lane) { return lanes[lane]; });
  *reinterpret_cast<Pack<T, Vec>*>(aligned) = pack;
}

// A pack at any address, cut out of the two aligned ones that hold it. Up to Vec - 1 elements on
// either side are read too.
template <int Vec, typename T>
KG_DEVICE Pack<T, Vec> load_shifted(const T* address) {
  using P = Pack<T, Vec>;
  if constexpr (sizeof(typename P::Word) < 4) {
    return make_pack<T, Vec>([&](int lane) { return read(address + lane); });
  } else {
    constexpr int count = P::word_count;
    const int shift = skew<Vec>(address);
    const P low = load<Vec>(address - shift);
    const P high = load<Vec>(address - shift + (shift ? Vec : 0));
    typename P::Word words[2 * count];
    #pragma unroll
    for (int word = 0; word < count; ++word) {
      words[word] = low.words[word];
      words[count + word] = high.words[word];
    }
    // Whole words move a bit of the distance at a time: registers cannot be indexed.
    #pragma unroll
    for (int distance = count / 2; distance > 0; distance /= 2) {
      const bool moves = shift / P::per_word & distance;
      #pragma unroll
      for (int word = 0; word < count + distance; ++word) {
        words[word] = moves ? words[word + distance] : words[word];
      }
    }
    P pack;
    #pragma unroll
    for (int word = 0; word < count; ++word) {
      pack.words[word] = words[word];
      if constexpr (P::per_word > 1) {
        const unsigned bits = shift % P::per_word * 8 * sizeof(T);
        pack.words[word] = __funnelshift_r(words[word], words[word + 1], bits);
      }
    }
    return pack;
  }
}

}  // namespace kg
