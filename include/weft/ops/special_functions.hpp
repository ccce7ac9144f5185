// The less common functions of real analysis: other bases, inverse hyperbolic functions, and special functions.
#pragma once

#include "weft/expr/map.hpp"

namespace weft {
namespace detail::math {

struct Exp2 : Real {
  template <class V>
  WEFT_FN WEFT_INLINE auto operator()(const V& x) const {
    return exp2(x);
  }
};

struct Log2 : Real {
  template <class V>
  WEFT_FN WEFT_INLINE auto operator()(const V& x) const {
    return log2(x);
  }
};

struct Log10 : Real {
  template <class V>
  WEFT_FN WEFT_INLINE auto operator()(const V& x) const {
    return log10(x);
  }
};

struct Asinh : Real {
  template <class V>
  WEFT_FN WEFT_INLINE auto operator()(const V& x) const {
    return asinh(x);
  }
};

struct Acosh : Real {
  template <class V>
  WEFT_FN WEFT_INLINE auto operator()(const V& x) const {
    return acosh(x);
  }
};

struct Atanh : Real {
  template <class V>
  WEFT_FN WEFT_INLINE auto operator()(const V& x) const {
    return atanh(x);
  }
};

struct Erfc : Real {
  template <class V>
  WEFT_FN WEFT_INLINE auto operator()(const V& x) const {
    return erfc(x);
  }
};

struct Lgamma : Real {
  template <class>
  static constexpr bool lanewise = true;

  template <class T>
  WEFT_FN WEFT_INLINE T operator()(T x) const {
    return log_gamma(x);
  }
};

struct Reciprocal : OrComplex<Real> {
  template <class V>
  WEFT_FN WEFT_INLINE auto operator()(const V& x) const {
    return V(1) / x;
  }
};

struct Hypot : Real {
  template <class V>
  WEFT_FN WEFT_INLINE auto operator()(const V& a, const V& b) const {
    return hypot(a, b);
  }
};

struct LogAddExp : Real {
  template <class V>
  WEFT_FN WEFT_INLINE auto operator()(const V& a, const V& b) const {
    const V distance = select(a == b, V(0), fabs(a - b));  // the difference of equal infinities is NaN
    return maximum(a, b) + log1p(exp(-distance));
  }
};

}  // namespace detail::math

template <Expression X>
auto exp2(X&& x) {
  return detail::map<detail::math::Exp2>(std::forward<X>(x));
}

template <Expression X>
auto log2(X&& x) {
  return detail::map<detail::math::Log2>(std::forward<X>(x));
}

template <Expression X>
auto log10(X&& x) {
  return detail::map<detail::math::Log10>(std::forward<X>(x));
}

template <Expression X>
auto asinh(X&& x) {
  return detail::map<detail::math::Asinh>(std::forward<X>(x));
}

template <Expression X>
auto acosh(X&& x) {
  return detail::map<detail::math::Acosh>(std::forward<X>(x));
}

template <Expression X>
auto atanh(X&& x) {
  return detail::map<detail::math::Atanh>(std::forward<X>(x));
}

/// `1 - erf(x)`, without cancellation.
template <Expression X>
auto erfc(X&& x) {
  return detail::map<detail::math::Erfc>(std::forward<X>(x));
}

/// The logarithm of the absolute value of the gamma function.
template <Expression X>
auto lgamma(X&& x) {
  return detail::map<detail::math::Lgamma>(std::forward<X>(x));
}

/// `1 / x`. Integers are converted to `double` first.
template <Expression X>
auto reciprocal(X&& x) {
  return detail::map<detail::math::Reciprocal>(std::forward<X>(x));
}

/// `sqrt(a * a + b * b)`, without intermediate overflow or underflow.
template <class A, class B>
  requires detail::Mappable<A, B>
auto hypot(A&& a, B&& b) {
  return detail::map<detail::math::Hypot>(std::forward<A>(a), std::forward<B>(b));
}

/// `log(exp(a) + exp(b))`, without overflow.
template <class A, class B>
  requires detail::Mappable<A, B>
auto logaddexp(A&& a, B&& b) {
  return detail::map<detail::math::LogAddExp>(std::forward<A>(a), std::forward<B>(b));
}

}  // namespace weft
