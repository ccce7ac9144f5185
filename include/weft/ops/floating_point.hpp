// Operations on the floating-point representation: the sign bit, the integer part and adjacent values.
#pragma once

#include "weft/expr/map.hpp"

namespace weft {
namespace detail::math {

struct SignBit : Predicate {
  template <class V>
  WEFT_FN WEFT_INLINE auto operator()(const V& x) const {
    if constexpr (Floating<Lane<V>>)
      return has_sign_bit(x);
    else
      return x < V(0);
  }
};

struct CopySign : Real {
  static constexpr bool is_cheap = true;

  template <class V>
  WEFT_FN WEFT_INLINE auto operator()(const V& magnitude, const V& sign) const {
    return copysign(magnitude, sign);
  }
};

struct Trunc : Arithmetic {
  template <class V>
  WEFT_FN WEFT_INLINE auto operator()(const V& x) const {
    if constexpr (Floating<Lane<V>>)
      return trunc(x);
    else
      return x;
  }
};

/// Steps in the element type `T`, which for 16-bit floats is not the computed type.
template <class T>
struct NextAfter : Real {
  template <class...>
  static constexpr bool lanewise = true;

  template <class V>
  WEFT_FN WEFT_INLINE V operator()(V x, V target) const {
    if constexpr (HalfFloat<T>) {
      const V from = rounded_to<T>(x), to = rounded_to<T>(target);
      if (is_nan(from) || is_nan(to)) return from + to;
      if (from == to) return to;
      // The encoding is sign and magnitude, so adding 1 to it moves away from zero.
      T result(from == 0 ? copysign(from, to) : from);
      result.bits += (from < to) != has_sign_bit(V(result)) ? 1 : -1;
      return result;
    } else {
      return std::nextafter(x, target);
    }
  }
};

}  // namespace detail::math

/// Whether the sign bit is set. Unlike `x < 0`, it is true for -0.
template <Expression X>
auto signbit(X&& x) {
  return detail::map<detail::math::SignBit>(std::forward<X>(x));
}

/// The absolute value of `magnitude` with the sign bit of `sign`.
template <class A, class B>
  requires detail::Mappable<A, B>
auto copysign(A&& magnitude, B&& sign) {
  return detail::map<detail::math::CopySign>(std::forward<A>(magnitude), std::forward<B>(sign));
}

/// Rounds toward zero.
template <Expression X>
auto trunc(X&& x) {
  return detail::map<detail::math::Trunc>(std::forward<X>(x));
}

/// The value of the result's element type that is adjacent to `x` in the direction of `target`.
template <class A, class B>
  requires detail::Mappable<A, B>
auto nextafter(A&& x, B&& target) {
  using T = detail::math::Real::In<detail::CommonElement<detail::Plain<A>, detail::Plain<B>>>;
  return detail::map<detail::math::NextAfter<T>>(std::forward<A>(x), std::forward<B>(target));
}

}  // namespace weft
