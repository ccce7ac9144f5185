// The scalar primitives that operations are written in. cpu/ overloads the same names for SIMD vectors.
#pragma once

#include <cmath>
#include <limits>
#include <utility>

#include "weft/core/element.hpp"

namespace weft::detail::math {

// NOLINTBEGIN(misc-unused-using-decls)
using std::acos, std::asin, std::atan, std::atan2, std::cos, std::sin, std::tan;
using std::acosh, std::asinh, std::atanh, std::cosh, std::erf, std::erfc, std::sinh, std::tanh;
using std::ceil, std::copysign, std::fabs, std::floor, std::hypot, std::rint, std::sqrt, std::trunc;
using std::exp, std::exp2, std::expm1, std::log, std::log10, std::log1p, std::log2, std::pow;
// NOLINTEND(misc-unused-using-decls)

template <class V>
struct LaneOf : std::type_identity<V> {};

/// The type of one lane of `V`, a scalar or a vector.
template <class V>
using Lane = LaneOf<V>::type;

// The ends of a type's order. Kernels cannot call numeric_limits.
template <class T>
inline constexpr T highest =
    std::floating_point<T> ? std::numeric_limits<T>::infinity() : std::numeric_limits<T>::max();
template <class T>
inline constexpr T lowest = std::numeric_limits<T>::min();
template <std::floating_point T>
inline constexpr T lowest<T> = -highest<T>;

template <class To, Number T>
WEFT_FN WEFT_INLINE To convert(T x) {
  if constexpr (!Complex<T> || Complex<To>)
    return static_cast<To>(x);
  else if constexpr (std::same_as<To, bool>)
    return x.re != 0 || x.im != 0;
  else
    return static_cast<To>(x.re);
}

/// `V` with lanes of type `T`.
template <class T, class V>
using Rebound = decltype(convert<T>(std::declval<V>()));

/// The value of type `To` that has the bits of `x`.
template <class To, Number T>
WEFT_FN WEFT_INLINE To reinterpret_bits(T x) {
  return bit_cast<To>(x);
}

/// The nearest value that the 16-bit type `H` holds.
template <HalfFloat H>
WEFT_FN WEFT_INLINE float rounded_to(float x) {
  return H(x);
}

template <Number T>
WEFT_FN WEFT_INLINE T select(bool condition, T a, T b) {
  return condition ? a : b;
}

WEFT_FN WEFT_INLINE bool any_lane(bool mask) { return mask; }

template <class V>
WEFT_FN WEFT_INLINE auto is_nan(const V& x) {
  return x != x;  // NOLINT(misc-redundant-expression)
}

template <class V>
WEFT_FN WEFT_INLINE auto in_range(const V& index, int64_t bound) {
  using T = Lane<V>;
  if constexpr (std::integral<V>)
    return static_cast<uint64_t>(int64_t{index}) < static_cast<uint64_t>(bound);
  else
    return V(0) <= index && index <= V(bound > highest<T> ? highest<T> : static_cast<T>(bound - 1));
}

template <class T>
using Wrapping = std::conditional_t<std::integral<T>, std::make_unsigned<T>, std::type_identity<T>>::type;

// Integers wrap.
template <class V>
WEFT_FN WEFT_INLINE V add(const V& a, const V& b) {
  return V(Wrapping<V>(a) + Wrapping<V>(b));
}

template <class V>
WEFT_FN WEFT_INLINE V subtract(const V& a, const V& b) {
  return V(Wrapping<V>(a) - Wrapping<V>(b));
}

/// A product that is rounded before anything is added to it. Contracted into an FMA, `k * x - max(k * x)` would not
/// be zero at the maximum, and its `exp` could overflow.
template <Number T>
WEFT_FN WEFT_INLINE T multiply(T a, T b) {
#ifdef __CUDA_ARCH__
  if constexpr (std::same_as<T, float>) return __fmul_rn(a, b);
  if constexpr (std::same_as<T, double>) return __dmul_rn(a, b);
#endif
  return T(Wrapping<T>(a) * Wrapping<T>(b));
}

/// `a * b + c`, with one rounding on the GPU and wherever the host compiler contracts it.
template <class V>
WEFT_FN WEFT_INLINE V multiply_add(const V& a, const V& b, const V& c) {
#ifdef __CUDA_ARCH__
  if constexpr (std::floating_point<V>) return ::fma(a, b, c);
#endif
  return a * b + c;
}

template <class V>
WEFT_FN WEFT_INLINE V negate(const V& x) {
  return V(-Wrapping<V>(x));
}

/// Unlike `x < 0`, true for -0.
template <class V>
WEFT_FN WEFT_INLINE auto has_sign_bit(const V& x) {
  return copysign(V(1), x) < V(0);
}

/// Excludes expressions. Argument-dependent lookup finds this namespace from their types, and a function of two `V`s
/// would be more specialised than the public one of the same name.
template <class V>
concept KernelValue = !requires { typename V::device_type; };

/// NaN if either is.
template <KernelValue V>
WEFT_FN WEFT_INLINE V maximum(const V& a, const V& b) {
  return select(is_nan(a), a, select(a > b, a, b));
}

template <KernelValue V>
WEFT_FN WEFT_INLINE V minimum(const V& a, const V& b) {
  return select(is_nan(a), a, select(a < b, a, b));
}

#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
WEFT_FN WEFT_INLINE float maximum(float a, float b) {
  asm("max.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
  return a;
}

WEFT_FN WEFT_INLINE float minimum(float a, float b) {
  asm("min.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
  return a;
}
#endif

/// The greater or lesser value, or `b` if either is NaN. This is one instruction on x86, and on GPUs if `b` is
/// constant.
template <bool Greater, class V>
WEFT_FN WEFT_INLINE V select_or_second(const V& a, const V& b) {
  return select(Greater ? a > b : a < b, a, b);
}

/// `maximum` or `minimum` with -0 ordered below +0, as in IEEE 754.
template <bool Greatest, class V>
WEFT_FN WEFT_INLINE V select_extreme(const V& a, const V& b) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
  constexpr bool zeros_are_ordered = !std::same_as<V, double>;  // max.NaN and min.NaN order them
#else
  constexpr bool zeros_are_ordered = !Floating<Lane<V>>;
#endif
  const V extreme = Greatest ? maximum(a, b) : minimum(a, b);
  if constexpr (zeros_are_ordered)
    return extreme;
  else
    return select(a == b && (Greatest ? has_sign_bit(b) : !has_sign_bit(b)), a, extreme);
}

/// Range reduction for results that are finite although `exp(x)` overflows: `exp(x)` is `exp(argument) * scale`. The
/// subtraction that gives `argument` is exact.
template <class V>
struct SplitExponential {
  V argument, scale, inverse_scale;
};

template <class V>
WEFT_FN WEFT_INLINE SplitExponential<V> split_exponential(const V& x) {
  using T = Lane<V>;
  constexpr bool is_float = std::same_as<T, float>;
  constexpr T threshold = is_float ? 80 : 700, shift = is_float ? 64 : 512;
  constexpr double exp_of_shift = is_float ? 6.235149080811617e27 : 2.2844135865397565e222;
  const auto is_large = x > V(threshold);
  return {select(is_large, x - V(shift), x), select(is_large, V(exp_of_shift), V(1)),
          select(is_large, V(1 / exp_of_shift), V(1))};
}

template <class V>
WEFT_FN WEFT_INLINE V reciprocal_sqrt(const V& x) {
#ifdef __CUDA_ARCH__
  return ::rsqrt(x);
#else
  return V(1) / sqrt(x);
#endif
}

/// Within two units in the last place. On the GPU it has no branch, unlike `a / b`.
template <class V>
WEFT_FN WEFT_INLINE V approximate_quotient(const V& a, const V& b) {
#ifdef __CUDA_ARCH__
  if constexpr (std::same_as<V, float>) {
    float quotient;
    asm("div.full.f32 %0, %1, %2;" : "=f"(quotient) : "f"(a), "f"(b));
    return quotient;
  }
#endif
  return a / b;
}

/// For a divisor of moderate size. It may be a few units in the last place out.
template <class V>
WEFT_FN WEFT_INLINE V rough_quotient(const V& a, const V& b) {
#ifdef __CUDA_ARCH__
  if constexpr (std::same_as<V, float>) {
    float inverse;
    asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(inverse) : "f"(b));
    return a * inverse;
  }
#endif
  return a / b;
}

/// `x`, negated where `bits` is negative.
WEFT_FN WEFT_INLINE float signed_by(int32_t bits, float x) {
  return bit_cast<float>(bit_cast<int32_t>(x) ^ (bits & INT32_MIN));
}

/// For normal, positive floats. The error is absolute, about 2^-22, where the result is small.
WEFT_FN WEFT_INLINE float rough_log2(float x) {
#ifdef __CUDA_ARCH__
  asm("lg2.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
#else
  return std::log2(x);
#endif
}

/// `std::lgamma` writes the global `signgam` on the host, which is a data race between threads.
template <std::floating_point T>
WEFT_FN WEFT_INLINE T log_gamma(T x) {
#ifdef __CUDA_ARCH__
  return std::lgamma(x);
#else
  int sign = 0;
  return static_cast<T>(::lgamma_r(x, &sign));
#endif
}

template <std::floating_point T>
WEFT_FN T inverse_erf(T x) {
#ifdef __CUDA_ARCH__
  return ::erfinv(x);
#else
  const double y = fabs(x);
  if (!(y < 1)) return y == 1 ? x * highest<T> : std::numeric_limits<T>::quiet_NaN();
  // Winitzki's estimate is good to 0.2%, and each Halley step triples the digits.
  const double log_gap = log1p(-y) + log1p(y);
  const double middle = 4.3307 + log_gap / 2;
  double root = y < 0.1 ? 0.8862 * y : sqrt(sqrt(middle * middle - log_gap / 0.147) - middle);
  for (int step = 0; step < 3; ++step) {
    const double newton = (y < 0.5 ? erf(root) - y : (1 - y) - erfc(root)) / (M_2_SQRTPI * exp(-root * root));
    root -= newton / (1 + root * newton);
  }
  return copysign(static_cast<T>(root), x);
#endif
}

}  // namespace weft::detail::math
