// Complex arithmetic in the real primitives, for a complex scalar and for a SIMD vector of them alike.
#pragma once

#include "weft/core/math.hpp"

namespace weft::detail::math {

template <class Z>
concept ComplexValue = Complex<Lane<Z>>;

// Clang forms an operator's signature before it checks the constraints, and `operator/(int, int)` is a hard error. This
// class template's constraint makes it a substitution failure.
template <ComplexValue Z>
struct ComplexOperandOf : std::type_identity<Z> {};

/// A non-deduced parameter, which accepts implicit conversions, as in `z * 2`.
template <class Z>
using ComplexOperand = const typename ComplexOperandOf<Z>::type&;

template <class V>
WEFT_FN WEFT_INLINE auto real_part(const V& x) {
  if constexpr (ComplexValue<V>)
    return x.re;
  else
    return x;
}

template <class V>
WEFT_FN WEFT_INLINE auto is_infinite(const V& x) {
  if constexpr (ComplexValue<V>)
    return is_infinite(x.re) || is_infinite(x.im);
  else if constexpr (Floating<Lane<V>>)
    return fabs(x) == V(highest<Lane<V>>);
  else
    return is_nan(x);
}

template <class V>
WEFT_FN WEFT_INLINE auto is_finite(const V& x) {
  return !is_nan(subtract(x, x));
}

/// `k * x`, where a zero `x` stays zero even if `k` has overflowed.
template <class V>
WEFT_FN WEFT_INLINE V scaled(const V& k, const V& x) {
  return select(x == V(0), x, multiply(k, x));
}

/// `value` is the original number times a power of 4, `factor`. Its larger part is far enough from both ends of the
/// exponent range that sums of parts do not overflow and products with a ratio keep their precision.
template <class Z>
struct Rescaled {
  Z value;
  decltype(Z::re) factor, inverse_factor;
};

template <ComplexValue Z>
WEFT_FN WEFT_INLINE Rescaled<Z> rescale(const Z& z) {
  using V = decltype(z.re);
  constexpr bool is_float = std::same_as<Lane<V>, float>;
  constexpr double upper_limit = is_float ? 0x1p125 : 0x1p1021, lower_limit = is_float ? 0x1p-100 : 0x1p-960;
  constexpr double magnification = is_float ? 0x1p48 : 0x1p128;
  const V size = fabs(z.re) + fabs(z.im);
  const auto is_large = size > V(upper_limit), is_small = size < V(lower_limit);
  const V factor = select(is_large, V(0.25), select(is_small, V(magnification), V(1)));
  return {Z(z.re * factor, z.im * factor), factor,
          select(is_large, V(4), select(is_small, V(1 / magnification), V(1)))};
}

template <ComplexValue Z>
WEFT_FN WEFT_INLINE Z operator-(const Z& z) {
  return Z(-z.re, -z.im);
}

template <ComplexValue Z>
WEFT_FN WEFT_INLINE Z operator+(const Z& a, ComplexOperand<Z> b) {
  return Z(a.re + b.re, a.im + b.im);
}

template <ComplexValue Z>
WEFT_FN WEFT_INLINE Z operator-(const Z& a, ComplexOperand<Z> b) {
  return Z(a.re - b.re, a.im - b.im);
}

template <ComplexValue Z>
WEFT_FN WEFT_INLINE Z operator*(const Z& a, ComplexOperand<Z> b) {
  return Z(multiply(a.re, b.re) - multiply(a.im, b.im), multiply(a.re, b.im) + multiply(a.im, b.re));
}

/// Smith's method on rescaled operands, so that no intermediate value overflows or underflows.
template <ComplexValue Z>
WEFT_FN WEFT_INLINE Z operator/(const Z& dividend, ComplexOperand<Z> divisor) {
  using V = decltype(dividend.re);
  const Rescaled<Z> a = rescale(dividend), b = rescale(divisor);
  const auto real_is_larger = fabs(b.value.re) >= fabs(b.value.im);
  const V larger = select(real_is_larger, b.value.re, b.value.im);
  const V smaller = select(real_is_larger, b.value.im, b.value.re);
  const V ratio = select(smaller == V(0) || (is_infinite(larger) && is_infinite(smaller)), V(0), smaller / larger);
  const V denominator = larger + scaled(smaller, ratio);
  const V x = select(real_is_larger, a.value.re, a.value.im);
  const V y = select(real_is_larger, a.value.im, a.value.re);
  const V re = x + scaled(y, ratio);
  const V im = select(real_is_larger, y - scaled(x, ratio), scaled(x, ratio) - y);
  const V factor = a.inverse_factor * b.factor;
  return Z(multiply(re / denominator, factor), multiply(im / denominator, factor));
}

template <ComplexValue Z>
WEFT_FN WEFT_INLINE auto operator==(const Z& a, ComplexOperand<Z> b) {
  return a.re == b.re && a.im == b.im;
}

template <ComplexValue Z>
WEFT_FN WEFT_INLINE auto operator!=(const Z& a, ComplexOperand<Z> b) {
  return !(a == b);
}

// For users' own code, as in `2.0f * z`.
template <class T>
WEFT_FN WEFT_INLINE ComplexOf<T> operator+(std::type_identity_t<T> a, const ComplexOf<T>& b) {
  return {a + b.re, b.im};
}

template <class T>
WEFT_FN WEFT_INLINE ComplexOf<T> operator-(std::type_identity_t<T> a, const ComplexOf<T>& b) {
  return {a - b.re, -b.im};
}

template <class T>
WEFT_FN WEFT_INLINE ComplexOf<T> operator*(std::type_identity_t<T> a, const ComplexOf<T>& b) {
  return {a * b.re, a * b.im};
}

template <class T>
WEFT_FN WEFT_INLINE ComplexOf<T> operator/(std::type_identity_t<T> a, const ComplexOf<T>& b) {
  return ComplexOf<T>(a) / b;
}

/// A size that needs no root, and LAPACK's measure of a pivot.
template <class V>
WEFT_FN WEFT_INLINE auto magnitude(const V& x) {
  if constexpr (ComplexValue<V>)
    return fabs(x.re) + fabs(x.im);
  else
    return fabs(x);
}

/// `x * y`, where a zero factor gives zero even if the other is infinite.
template <class V>
WEFT_FN WEFT_INLINE V multiply_absorbing(const V& x, const V& y) {
  return select(x == V(0), x, scaled(x, y));
}

/// Recomputes the parts of `product`, which is `a * b`, that are not finite. The operands are passed by value because
/// references would move them from a GPU's registers to local memory.
template <ComplexValue Z>
WEFT_FN WEFT_BULKY Z recover_product(Z product, Z a, Z b) {  // NOLINT(performance-unnecessary-value-param)
  using V = decltype(a.re);
  // Products of two finite parts that are each divided by this, and their sums, are finite.
  constexpr double limit = std::same_as<Lane<V>, float> ? 0x1p65 : 0x1p513;
  const V down = select(is_infinite(a) || is_infinite(b), V(1), V(1 / limit));
  const Z x(a.re * down, a.im * down), y(b.re * down, b.im * down);
  const V re = multiply_absorbing(x.re, y.re) - multiply_absorbing(x.im, y.im);
  const V im = multiply_absorbing(x.re, y.im) + multiply_absorbing(x.im, y.re);
  const auto is_undefined = is_nan(a) || is_nan(b) || a == Z(0) || b == Z(0);  // 0 times infinity stays NaN
  return Z(select(is_undefined || is_finite(product.re), product.re, multiply(re * V(limit), V(limit))),
           select(is_undefined || is_finite(product.im), product.im, multiply(im * V(limit), V(limit))));
}

/// `multiply`, except that a part of a complex product overflows only if its exact value does.
template <class V>
WEFT_FN WEFT_INLINE V multiply_full_range(const V& a, const V& b) {
  V product = multiply(a, b);
  if constexpr (ComplexValue<V>) {
    if (__builtin_expect(any_lane(!is_finite(product)), false)) product = recover_product(product, a, b);
  }
  return product;
}

/// `|z|` is `larger * sqrt(1 + ratio^2)`, where neither factor overflows or underflows.
template <class V>
struct FactoredModulus {
  V larger, ratio;
};

template <ComplexValue Z>
WEFT_FN WEFT_INLINE auto factor_modulus(const Z& z) {
  using V = decltype(z.re);
  const V larger = select(is_infinite(z), V(highest<Lane<V>>), maximum(fabs(z.re), fabs(z.im)));
  const V smaller = minimum(fabs(z.re), fabs(z.im));
  return FactoredModulus<V>{larger, select(larger == V(0) || is_infinite(larger), V(0), smaller / larger)};
}

template <ComplexValue Z>
WEFT_FN WEFT_INLINE auto fabs(const Z& z) {
  using V = decltype(z.re);
  const auto modulus = factor_modulus(z);
  return multiply(modulus.larger, sqrt(V(1) + modulus.ratio * modulus.ratio));
}

template <ComplexValue Z>
WEFT_FN WEFT_INLINE Z exp(const Z& z) {
  using V = decltype(z.re);
  const auto split = split_exponential(z.re);
  const V modulus = exp(split.argument);
  const V angle = select(z.re == V(lowest<Lane<V>>) && !is_finite(z.im), V(0), z.im);  // any angle gives 0
  return Z(multiply(modulus * cos(angle), split.scale), multiply(scaled(modulus, sin(angle)), split.scale));
}

/// `log(|z|)` would overflow for the largest `z`, and cancel near 1.
template <ComplexValue Z>
WEFT_FN WEFT_INLINE Z log(const Z& z) {
  using V = decltype(z.re);
  const auto modulus = factor_modulus(z);
  return Z(log(modulus.larger) + V(0.5) * log1p(modulus.ratio * modulus.ratio), atan2(z.im, z.re));
}

/// On the negative real axis, the sign of a zero imaginary part picks the root.
template <ComplexValue Z>
WEFT_FN WEFT_INLINE Z sqrt(const Z& z) {
  using V = decltype(z.re);
  const Rescaled<Z> rescaled = rescale(z);
  const V larger =
      multiply(sqrt(V(0.5) * fabs(rescaled.value.re) + V(0.5) * fabs(rescaled.value)), sqrt(rescaled.inverse_factor));
  const V smaller = select(is_infinite(z.im), z.im, scaled(V(0.5) / larger, z.im));
  const auto is_left = z.re < V(0);
  return Z(select(is_left, fabs(smaller), larger), select(is_left, copysign(larger, z.im), smaller));
}

template <ComplexValue Z>
WEFT_FN WEFT_INLINE Z pow(const Z& base, const Z& power) {
  const auto vanishes = base == Z(0) && power.re > decltype(power.re)(0);
  return select(power == Z(0), Z(1), select(vanishes, Z(0), exp(power * log(base))));
}

/// `a cosh(y) + b sinh(y) i`, which may be finite although `cosh(y)` overflows.
template <class Z, class V>
WEFT_FN WEFT_INLINE Z combine_hyperbolic(const V& a, const V& b, const V& y) {
  const auto split = split_exponential(fabs(y));
  return Z(multiply(scaled(cosh(split.argument), a), split.scale),
           multiply(scaled(sinh(split.argument), b), copysign(split.scale, y)));
}

template <ComplexValue Z>
WEFT_FN WEFT_INLINE Z sin(const Z& z) {
  return combine_hyperbolic<Z>(sin(z.re), cos(z.re), z.im);
}

template <ComplexValue Z>
WEFT_FN WEFT_INLINE Z cos(const Z& z) {
  return combine_hyperbolic<Z>(cos(z.re), -sin(z.re), z.im);
}

}  // namespace weft::detail::math
