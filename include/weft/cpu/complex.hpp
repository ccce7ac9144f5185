// Vectors of complex numbers, whose parts are apart in registers and side by side in memory.
#pragma once

#include "weft/core/complex_math.hpp"
#include "weft/cpu/transfer.hpp"

namespace weft::detail::math {

template <class T, class S>
struct Vec<ComplexOf<T>, S> {
  using Part = Vec<T, S>;

  Part re, im;

  Vec() = default;
  WEFT_INLINE explicit Vec(ComplexOf<T> z) : re(z.re), im(z.im) {}
  WEFT_INLINE Vec(const Part& re, const Part& im) : re(re), im(im) {}

  WEFT_INLINE ComplexOf<T> operator[](int lane) const { return {re[lane], im[lane]}; }
  WEFT_INLINE void set(int lane, ComplexOf<T> z) { re.set(lane, z.re), im.set(lane, z.im); }

  WEFT_INLINE static void each(auto f, auto&... vecs) { f(vecs.re...), f(vecs.im...); }
};

template <class T, class S>
WEFT_INLINE Vec<ComplexOf<T>, S> select(const Vec<bool, S>& condition, const Vec<ComplexOf<T>, S>& a,
                                        const Vec<ComplexOf<T>, S>& b) {
  return {select(condition, a.re, b.re), select(condition, a.im, b.im)};
}

template <class To, class T, class S>
  requires(Complex<To> || Complex<T>)
WEFT_INLINE Vec<To, S> convert(const Vec<T, S>& x) {
  using Part = PartOf<To>;
  if constexpr (!Complex<T>)
    return {convert<Part>(x), Vec<Part, S>(0)};
  else if constexpr (Complex<To>)
    return {convert<Part>(x.re), convert<Part>(x.im)};
  else if constexpr (std::same_as<To, bool>)
    return x != Vec<T, S>(0);
  else
    return convert<To>(x.re);
}

/// The shuffle that takes the even (`Parity` 0) or odd elements of two registers, within each half separately.
template <int Parity>
struct UnzippedInHalves {
  static constexpr int source(int lane, int n) {
    const int half = n / 2, index = 2 * (lane % half) + Parity;
    return index / half * n + lane / half * half + index % half;
  }
};

/// `count` complex numbers span two real vectors. This is the number of parts in vector `half`, 0 or 1.
template <class S>
WEFT_INLINE int count_parts_in_half(int count, int half) {
  return minimum(2 * count - half * S::lanes, S::lanes);
}

template <Complex Z, class S, bool Full>
WEFT_INLINE Vec<Z, S> load(const void* from, int count) {
  using T = PartOf<Z>;
  Vec<T, S> halves[2] = {Vec<T, S>(0), Vec<T, S>(0)};
  for (int i = 0; i < 2 && (Full || 2 * count > i * S::lanes); ++i)
    halves[i] = load<T, S, Full>(static_cast<const T*>(from) + i * S::lanes, count_parts_in_half<S>(count, i));
  if constexpr (sizeof(halves[0].v) == 32) {  // AVX2 has no shuffle of two registers that crosses 128-bit blocks
    simd::zip<typename S::Isa, S::lanes / 2>(halves[0].v, halves[1].v);
    simd::shuffle_pair<typename S::Isa, UnzippedInHalves<0>, UnzippedInHalves<1>>(halves[0].v, halves[1].v);
  } else {
    simd::unzip<typename S::Isa>(halves[0].v, halves[1].v);
  }
  return {halves[0], halves[1]};
}

template <Complex Z, bool Full, class S>
WEFT_INLINE void store(void* to, const Vec<Z, S>& z, int count, bool streaming) {
  using T = PartOf<Z>;
  Vec<T, S> halves[2] = {z.re, z.im};
  simd::zip<typename S::Isa>(halves[0].v, halves[1].v);
  for (int i = 0; i < 2 && (Full || 2 * count > i * S::lanes); ++i)
    store<T, Full>(static_cast<T*>(to) + i * S::lanes, halves[i], count_parts_in_half<S>(count, i), streaming);
}

}  // namespace weft::detail::math
