// Sums, products, signs and rounding.
#pragma once

#include "weft/expr/map.hpp"

namespace weft {
namespace detail::math {

struct Add : OrComplex<Modular> {
  template <class V>
  WEFT_FN WEFT_INLINE auto operator()(const V& a, const V& b) const {
    return add(a, b);
  }
};

struct Subtract : OrComplex<Modular> {
  template <class V>
  WEFT_FN WEFT_INLINE auto operator()(const V& a, const V& b) const {
    return subtract(a, b);
  }
};

struct Multiply : OrComplex<Modular> {
  static constexpr bool is_product = true;

  template <class V>
  WEFT_FN WEFT_INLINE auto operator()(const V& a, const V& b) const {
    return multiply_full_range(a, b);
  }
};

struct Negate : OrComplex<Arithmetic> {
  template <class V>
  WEFT_FN WEFT_INLINE auto operator()(const V& x) const {
    return negate(x);
  }
};

struct Square : OrComplex<Arithmetic> {
  static constexpr bool is_product = true;

  template <class V>
  WEFT_FN WEFT_INLINE auto operator()(const V& x) const {
    return multiply_full_range(x, x);
  }
};

struct Abs : OrComplex<Arithmetic> {
  template <class T>
  using Out = PartOf<Promoted<T>>;

  template <class V>
  WEFT_FN WEFT_INLINE auto operator()(const V& x) const {
    if constexpr (Inexact<Lane<V>>) {
      return fabs(x);
    } else {
      return select(x < V(0), negate(x), x);
    }
  }
};

struct Sign : Arithmetic {
  template <class V>
  WEFT_FN WEFT_INLINE auto operator()(const V& x) const {
    return select(x > V(0), V(1), select(x < V(0), V(-1), select(is_nan(x), x, V(0))));
  }
};

struct Floor : Arithmetic {
  template <class V>
  WEFT_FN WEFT_INLINE auto operator()(const V& x) const {
    if constexpr (Floating<Lane<V>>)
      return floor(x);
    else
      return x;
  }
};

struct Ceil : Arithmetic {
  template <class V>
  WEFT_FN WEFT_INLINE auto operator()(const V& x) const {
    if constexpr (Floating<Lane<V>>)
      return ceil(x);
    else
      return x;
  }
};

struct Round : Arithmetic {
  template <class V>
  WEFT_FN WEFT_INLINE auto operator()(const V& x) const {
    if constexpr (Floating<Lane<V>>)
      return rint(x);
    else
      return x;
  }
};

}  // namespace detail::math

template <class A, class B>
  requires detail::Mappable<A, B>
auto operator+(A&& a, B&& b) {
  return detail::map<detail::math::Add>(std::forward<A>(a), std::forward<B>(b));
}

template <class A, class B>
  requires detail::Mappable<A, B>
auto operator-(A&& a, B&& b) {
  return detail::map<detail::math::Subtract>(std::forward<A>(a), std::forward<B>(b));
}

template <class A, class B>
  requires detail::Mappable<A, B>
auto operator*(A&& a, B&& b) {
  return detail::map<detail::math::Multiply>(std::forward<A>(a), std::forward<B>(b));
}

template <Expression X>
auto operator+(X&& x) {
  return detail::map<detail::math::Convert>(std::forward<X>(x));
}

template <Expression X>
auto operator-(X&& x) {
  return detail::map<detail::math::Negate>(std::forward<X>(x));
}

template <Expression X>
auto square(X&& x) {
  return detail::map<detail::math::Square>(std::forward<X>(x));
}

template <Expression X>
auto abs(X&& x) {
  return detail::map<detail::math::Abs>(std::forward<X>(x));
}

/// -1, 0 or 1; NaN stays NaN.
template <Expression X>
auto sign(X&& x) {
  return detail::map<detail::math::Sign>(std::forward<X>(x));
}

template <Expression X>
auto floor(X&& x) {
  return detail::map<detail::math::Floor>(std::forward<X>(x));
}

template <Expression X>
auto ceil(X&& x) {
  return detail::map<detail::math::Ceil>(std::forward<X>(x));
}

/// To the nearest whole number, halves to even.
template <Expression X>
auto round(X&& x) {
  return detail::map<detail::math::Round>(std::forward<X>(x));
}

}  // namespace weft
