// Distributions that are a plain function of one random number.
#pragma once

#include "weft/ops/arithmetic.hpp"
#include "weft/ops/choice.hpp"
#include "weft/ops/elementwise.hpp"
#include "weft/ops/functions.hpp"
#include "weft/ops/logic.hpp"

namespace weft::detail {

/// The random integer that a value of the floating type `T` is made from.
template <class T>
using BitsFor = std::conditional_t<std::same_as<T, double>, int64_t, int32_t>;

namespace math {

/// The middle of one of equal steps from 0 to 1, by all bits but the sign. It is fine near 0, and may round to 1.
template <class T, class V>
WEFT_FN WEFT_INLINE auto tail_of(const V& bits) {
  using Value = Rebound<T, V>;
  constexpr T step = 1 / -static_cast<T>(lowest<Lane<V>>);
  return convert<T>(bits & V(highest<Lane<V>>)) * Value(step) + Value(step / 2);
}

template <class V, class... Lower>
WEFT_FN WEFT_INLINE V polynomial(const V& x, Lane<V> leading, Lower... lower) {
  V sum(leading);
  ((sum = sum * x + V(lower)), ...);
  return sum;
}

/// Takes as many bits as `T` has digits, so that every value is as likely as the next.
template <class T>
struct Uniform : Arithmetic {
  T low, width, last;

  template <class V>
  WEFT_FN WEFT_INLINE auto operator()(const V& bits) const {
    using Value = Rebound<T, V>;
    constexpr Lane<V> digits = highest<Lane<V>> & (sizeof(T) == 4 ? -0x80 : -0x400);
    const Value unit = convert<T>(bits & V(digits)) * Value(1 / -static_cast<T>(lowest<Lane<V>>));
    return minimum(Value(low) + multiply(unit, Value(width)), Value(last));
  }
};

template <class T>
struct Exponential : Real {
  template <class V>
  WEFT_FN WEFT_INLINE auto operator()(const V& bits) const {
    return fabs(log(tail_of<T>(bits)));
  }
};

/// The inverse of the normal distribution function, in `float`. It reaches 6.3 deviations.
struct Normal : Real {
  template <class V>
  WEFT_FN WEFT_INLINE auto operator()(const V& bits) const {
    using Value = Rebound<float, V>;
    const Value tail = tail_of<float>(bits);
    const Value x = Value(1) - tail;
    const Value w = -rough_log2(tail * x + tail);
    // A rational fit, to 1.2e-7, of sqrt(2) erfinv(x) / x against w = -log2(1 - x^2) up to 31.
    const Value above =
        polynomial(w, 4.68555033e-6F, 2.30738593e-4F, 3.95515858e-3F, 4.31632319e-2F, 3.13594722e-1F, 1.25331428F);
    const Value below =
        polynomial(w, 1.61308729e-7F, 3.91920586e-5F, 7.59445664e-4F, 1.56972714e-2F, 6.87487999e-2F, 1.0F);
    return multiply(signed_by(bits, x), rough_quotient(above, below));
  }
};

}  // namespace math

/// `e`, holding only values that the type `T` does.
template <class T, class E>
auto stored_as(E&& e) {
  if constexpr (std::same_as<T, typename Plain<E>::value_type>)
    return std::forward<E>(e);
  else
    return cast<T>(e);
}

/// The greatest value of `T` below `x`.
template <Floating T>
T just_below(T x) {
  if constexpr (HalfFloat<T>) {
    x.bits = x > 0 ? x.bits - 1 : (x.bits | 0x8000) + 1;
    return x;
  } else {
    return std::nextafter(x, math::lowest<T>);
  }
}

template <Floating T, class Bits>
auto uniform_from(const Bits& bits, double low, double high) {
  using C = Computed<T>;
  const math::Uniform<C> uniform{{}, static_cast<T>(low), static_cast<C>(high - low), just_below(static_cast<T>(high))};
  return stored_as<T>(apply<C, BitsFor<T>>(uniform, bits.expr()));
}

template <Floating T, class Bits>
auto exponential_from(const Bits& bits) {
  return apply<Computed<T>, BitsFor<T>>(math::Exponential<Computed<T>>{}, bits.expr());
}

template <Floating T, class Bits>
auto normal_from(const Bits& bits) {
  return stored_as<T>(apply<float, int32_t>(math::Normal{}, bits.expr()));
}

}  // namespace weft::detail
