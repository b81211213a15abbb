// CUDA's vector types, aligned as on the device so that a misaligned access traps here too.
#pragma once

#define KG_HOST_VECTORS(name, T)                                                \
  struct name##1 { T x; };                                                      \
  struct alignas(2 * sizeof(T)) name##2 { T x, y; };                            \
  struct name##3 { T x, y, z; };                                                \
  struct alignas(sizeof(T) < 4 ? 4 * sizeof(T) : 16) name##4 { T x, y, z, w; }; \
  inline name##1 make_##name##1(T x) { return {x}; }                            \
  inline name##2 make_##name##2(T x, T y) { return {x, y}; }                    \
  inline name##3 make_##name##3(T x, T y, T z) { return {x, y, z}; }            \
  inline name##4 make_##name##4(T x, T y, T z, T w) { return {x, y, z, w}; }

KG_HOST_VECTORS(char, signed char)
KG_HOST_VECTORS(uchar, unsigned char)
KG_HOST_VECTORS(short, short)
KG_HOST_VECTORS(ushort, unsigned short)
KG_HOST_VECTORS(int, int)
KG_HOST_VECTORS(uint, unsigned)
KG_HOST_VECTORS(long, long)
KG_HOST_VECTORS(ulong, unsigned long)
KG_HOST_VECTORS(longlong, long long)
KG_HOST_VECTORS(ulonglong, unsigned long long)
KG_HOST_VECTORS(float, float)
KG_HOST_VECTORS(double, double)
#undef KG_HOST_VECTORS

struct dim3 {
  unsigned x, y, z;
  constexpr dim3(unsigned x = 1, unsigned y = 1, unsigned z = 1) : x(x), y(y), z(z) {}
  constexpr dim3(uint3 v) : x(v.x), y(v.y), z(v.z) {}
  constexpr operator uint3() const { return {x, y, z}; }
};
