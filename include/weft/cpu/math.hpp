// The primitives of core/math.hpp, for vectors: an instruction, glibc's libmvec, or else libm on each lane.
#pragma once

#include "weft/cpu/vec.hpp"

namespace weft::detail::math {

template <class T, class S>
WEFT_INLINE Vec<T, S> multiply(const Vec<T, S>& a, const Vec<T, S>& b) {
  Vec<T, S> product = a * b;
  if constexpr (Floating<T>) S::Isa::settle(product.v);
  return product;
}

template <Floating T, class S>
WEFT_INLINE Vec<T, S> fabs(const Vec<T, S>& x) {
  using Signed = std::conditional_t<sizeof(T) == 4, int32_t, int64_t>;
  return Vec<T, S>::of(typename Vec<T, S>::Vector(simd::Vector<Signed, S::lanes>(x.v) & highest<Signed>));
}

template <Floating T, class S>
WEFT_INLINE Vec<T, S> copysign(const Vec<T, S>& x, const Vec<T, S>& sign) {
  using Signed = std::conditional_t<sizeof(T) == 4, int32_t, int64_t>;
  using Bits = simd::Vector<Signed, S::lanes>;
  return Vec<T, S>::of(typename Vec<T, S>::Vector(Bits(fabs(x).v) | (Bits(sign.v) & lowest<Signed>)));
}

template <bool Greater, Floating T, class S>
  requires(S::Isa::bytes >= 32)
WEFT_INLINE Vec<T, S> select_or_second(const Vec<T, S>& a, const Vec<T, S>& b) {
  Vec<T, S> result;
  S::Isa::template select_or_second<Greater>(result.v, a.v, b.v);
  return result;
}

/// The two operand orders differ only for NaN and for zeros of opposite sign. Their bitwise OR is NaN or -0 there.
template <bool Greatest, Floating T, class S>
WEFT_INLINE Vec<T, S> select_extreme(const Vec<T, S>& a, const Vec<T, S>& b) {
  using V = Vec<T, S>;
  using Bits = simd::Vector<std::conditional_t<sizeof(T) == 4, int32_t, int64_t>, S::lanes>;
  const auto first = Bits(select_or_second<Greatest>(a, b).v), second = Bits(select_or_second<Greatest>(b, a).v);
  const V either = V::of(typename V::Vector(first | second));
  return Greatest ? either - V::of(typename V::Vector(first ^ second)) : either;  // -0 - -0 is +0
}

template <Floating T, class S>
WEFT_INLINE Vec<T, S> sqrt(const Vec<T, S>& x) {
  if constexpr (Vec<T, S> root; requires { S::Isa::sqrt(root.v, x.v); }) {
    S::Isa::sqrt(root.v, x.v);
    return root;
  } else {
    return each_lane<T>([](T lane) { return std::sqrt(lane); }, x);
  }
}

template <simd::Rounding R, class T, class S>
WEFT_INLINE Vec<T, S> rounded(const Vec<T, S>& x) {
  if constexpr (Vec<T, S> whole; requires { S::Isa::template round<R>(whole.v, x.v); }) {
    S::Isa::template round<R>(whole.v, x.v);
    return whole;
  } else {
    using enum simd::Rounding;
    const auto round_lane = [](T lane) {
      if (R == down) return std::floor(lane);
      if (R == up) return std::ceil(lane);
      return R == toward_zero ? std::trunc(lane) : std::rint(lane);
    };
    return each_lane<T>(round_lane, x);
  }
}

template <class T, class S>
WEFT_INLINE Vec<T, S> floor(const Vec<T, S>& x) {
  return rounded<simd::Rounding::down>(x);
}

template <class T, class S>
WEFT_INLINE Vec<T, S> ceil(const Vec<T, S>& x) {
  return rounded<simd::Rounding::up>(x);
}

template <class T, class S>
WEFT_INLINE Vec<T, S> rint(const Vec<T, S>& x) {
  return rounded<simd::Rounding::nearest>(x);
}

template <class T, class S>
WEFT_INLINE Vec<T, S> trunc(const Vec<T, S>& x) {
  return rounded<simd::Rounding::toward_zero>(x);
}

// NOLINTBEGIN(bugprone-macro-parentheses)
#if defined(__x86_64__) && defined(__GLIBC__) && __GLIBC_MINOR__ >= 35
#define WEFT_PARAMETERS_v(T, N) simd::Vector<T, N>
#define WEFT_PARAMETERS_vv(T, N) simd::Vector<T, N>, simd::Vector<T, N>
#define WEFT_SYMBOL(name, arity, T, N, abi, suffix) \
  simd::Vector<T, N> libmvec_##name(WEFT_PARAMETERS_##arity(T, N)) __asm__("_ZGV" abi "N" #N #arity "_" #name suffix);
#else
#define WEFT_SYMBOL(...)
#endif

#define WEFT_LIBM(name, arity)                                                             \
  void libmvec_##name();                                                                   \
  WEFT_SYMBOL(name, arity, float, 4, "b", "f")                                             \
  WEFT_SYMBOL(name, arity, double, 2, "b", "")                                             \
  WEFT_SYMBOL(name, arity, float, 8, "d", "f")                                             \
  WEFT_SYMBOL(name, arity, double, 4, "d", "")                                             \
  WEFT_SYMBOL(name, arity, float, 16, "e", "f")                                            \
  WEFT_SYMBOL(name, arity, double, 8, "e", "")                                             \
  template <Floating T, class S, class... More>                                            \
  WEFT_INLINE Vec<T, S> name(const Vec<T, S>& x, const More&... more) {                    \
    using Function = decltype(x.v) (*)(decltype(x.v), typename More::Vector...);           \
    if constexpr (Vec<T, S> result; requires { static_cast<Function>(libmvec_##name); }) { \
      S::Isa::call(static_cast<Function>(libmvec_##name), result.v, x.v, more.v...);       \
      return result;                                                                       \
    } else {                                                                               \
      return each_lane<T>([](auto... lanes) { return std::name(lanes...); }, x, more...);  \
    }                                                                                      \
  }
// NOLINTEND(bugprone-macro-parentheses)

WEFT_LIBM(exp, v)
WEFT_LIBM(exp2, v)
WEFT_LIBM(expm1, v)
WEFT_LIBM(log, v)
WEFT_LIBM(log2, v)
WEFT_LIBM(log10, v)
WEFT_LIBM(log1p, v)
WEFT_LIBM(hypot, vv)
WEFT_LIBM(pow, vv)
WEFT_LIBM(sin, v)
WEFT_LIBM(cos, v)
WEFT_LIBM(tan, v)
WEFT_LIBM(asin, v)
WEFT_LIBM(acos, v)
WEFT_LIBM(atan, v)
WEFT_LIBM(atan2, vv)
WEFT_LIBM(sinh, v)
WEFT_LIBM(cosh, v)
WEFT_LIBM(tanh, v)
WEFT_LIBM(asinh, v)
WEFT_LIBM(acosh, v)
WEFT_LIBM(atanh, v)
WEFT_LIBM(erf, v)
WEFT_LIBM(erfc, v)

#undef WEFT_LIBM
#undef WEFT_SYMBOL
#undef WEFT_PARAMETERS_v
#undef WEFT_PARAMETERS_vv

template <class S>
WEFT_INLINE Vec<float, S> signed_by(const Vec<int32_t, S>& bits, const Vec<float, S>& x) {
  return Vec<float, S>::of(typename Vec<float, S>::Vector(decltype(bits.v)(x.v) ^ (bits.v & INT32_MIN)));
}

template <class S>
WEFT_INLINE Vec<float, S> rough_log2(const Vec<float, S>& x) {
  using V = Vec<float, S>;
  using Bits = Vec<int32_t, S>;
  // A power of two, times m between the roots of 1/2 and of 2; and log(m) is twice the atanh of (m - 1) / (m + 1).
  const Bits bits = Bits::of(typename Bits::Vector(x.v));
  const Bits power = Bits::of((bits.v - 0x3f3504f3) >> 23);
  const V m = V::of(typename V::Vector((bits - power * Bits(1 << 23)).v));
  const V s = (m - V(1)) / (m + V(1));
  const V square = s * s;
  constexpr double k = 2 * M_LOG2E;
  return s * (((square * V(k / 7) + V(k / 5)) * square + V(k / 3)) * square + V(k)) + convert<float>(power);
}

/// Inline, because a call spills every register and libmvec is ten times slower on lanes that underflow, as masked ones
/// in a softmax do.
template <class S>
  requires(S::Isa::bytes >= 32)
WEFT_INLINE Vec<float, S> exp(const Vec<float, S>& argument) {
  using V = Vec<float, S>;
  V x = argument;
  S::Isa::clamp(x.v, V(-104).v, V(89).v);  // keeps NaN
  const V power = rint(x * V(M_LOG2E));
  constexpr double coarse_ln2 = 355.0 / 512;  // so short that its product is exact
  const V r = x - power * V(coarse_ln2) + power * V(coarse_ln2 - M_LN2);
  // Chebyshev interpolation of (exp(r) - 1 - r) / r^2 for |r| <= ln(2) / 2.
  const V square = r * r;
  const V tail = (V(1.666657667e-1F) * r + V(0.5F)) +
                 square * ((V(8.363232884e-3F) * r + V(4.166655421e-2F)) + square * V(1.392625083e-3F));
  V result = (tail * square + r) + V(1);
  if constexpr (requires { S::Isa::scale(result.v, result.v, power.v); }) {
    S::Isa::scale(result.v, result.v, power.v);
    return result;
  } else {
    // In two halves, as the result may be subnormal or infinite.
    using Bits = simd::Vector<uint32_t, S::lanes>;
    const auto whole = convert<int32_t>(power);
    const V first = V::of(typename V::Vector(Bits((whole.v >> 1) + 127) << 23));
    const V second = V::of(typename V::Vector(Bits(whole.v - (whole.v >> 1) + 127) << 23));
    return multiply(result * first, second);
  }
}

}  // namespace weft::detail::math
