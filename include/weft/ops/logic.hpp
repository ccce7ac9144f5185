// Comparisons, and logical and bit operators.
#pragma once

#include "weft/expr/map.hpp"

namespace weft {
namespace detail::math {

struct Less : Predicate {
  template <class V>
  WEFT_FN WEFT_INLINE auto operator()(const V& a, const V& b) const {
    return a < b;
  }
};

struct LessEqual : Predicate {
  template <class V>
  WEFT_FN WEFT_INLINE auto operator()(const V& a, const V& b) const {
    return a <= b;
  }
};

struct Equal : OrComplex<Predicate> {
  template <class V>
  WEFT_FN WEFT_INLINE auto operator()(const V& a, const V& b) const {
    return a == b;
  }
};

struct NotEqual : OrComplex<Predicate> {
  template <class V>
  WEFT_FN WEFT_INLINE auto operator()(const V& a, const V& b) const {
    return a != b;
  }
};

/// The comparison `Op` with a scalar that may be outside the range of `int64_t`. If it is, every element gives
/// `result`.
template <class Op>
struct WideComparison : Predicate {
  bool is_out_of_range, result;

  template <class V>
  WEFT_FN WEFT_INLINE auto operator()(const V& a, const V& b) const {
    using Mask = Rebound<bool, V>;
    return select(Mask(is_out_of_range), Mask(result), Op{}(a, b));
  }
};

struct IsNan : OrComplex<Predicate> {
  template <class V>
  WEFT_FN WEFT_INLINE auto operator()(const V& x) const {
    return is_nan(x);
  }
};

struct IsInf : OrComplex<Predicate> {
  template <class V>
  WEFT_FN WEFT_INLINE auto operator()(const V& x) const {
    return is_infinite(x);
  }
};

struct IsFinite : OrComplex<Predicate> {
  template <class V>
  WEFT_FN WEFT_INLINE auto operator()(const V& x) const {
    return is_finite(x);
  }
};

struct And : Logical {
  template <class V>
  WEFT_FN WEFT_INLINE auto operator()(const V& a, const V& b) const {
    return a && b;
  }
};

struct Or : Logical {
  template <class V>
  WEFT_FN WEFT_INLINE auto operator()(const V& a, const V& b) const {
    return a || b;
  }
};

struct Not : Logical {
  template <class V>
  WEFT_FN WEFT_INLINE auto operator()(const V& x) const {
    return !x;
  }
};

struct BitAnd : Bitwise {
  template <class V>
  WEFT_FN WEFT_INLINE auto operator()(const V& a, const V& b) const {
    return a & b;
  }
};

struct BitOr : Bitwise {
  template <class V>
  WEFT_FN WEFT_INLINE auto operator()(const V& a, const V& b) const {
    return a | b;
  }
};

struct BitXor : Bitwise {
  template <class V>
  WEFT_FN WEFT_INLINE auto operator()(const V& a, const V& b) const {
    return a ^ b;
  }
};

struct BitNot : Bitwise {
  template <class V>
  WEFT_FN WEFT_INLINE auto operator()(const V& x) const {
    if constexpr (std::same_as<Lane<V>, bool>)
      return !x;
    else
      return x ^ V(-1);
  }
};

/// A count outside the type's width shifts every bit out.
struct Shift : Arithmetic {
  template <class T>
  static constexpr bool accepts = !Inexact<T>;
  template <class...>
  static constexpr bool lanewise = true;
};

struct ShiftLeft : Shift {
  template <class>
  static constexpr bool narrows_scalars = true;  // as a product does

  template <class T>
  WEFT_FN WEFT_INLINE T operator()(T x, T count) const {
    return Wrapping<T>(count) < 8 * sizeof(T) ? T(Wrapping<T>(x) << count) : 0;
  }
};

struct ShiftRight : Shift {
  template <class T>
  WEFT_FN WEFT_INLINE T operator()(T x, T count) const {
    return x >> (Wrapping<T>(count) < 8 * sizeof(T) ? count : T{8 * sizeof(T) - 1});
  }
};

}  // namespace detail::math

namespace detail {

/// A 16-bit expression is computed in `float`. Beside a scalar that is rounded to its element type, it must be rounded
/// too.
template <class X>
decltype(auto) round_to_element(X&& x) {
  if constexpr (!Expression<X>) {
    return std::forward<X>(x);
  } else if constexpr (std::same_as<typename Plain<X>::Tree::Kind, Leaf<typename Plain<X>::value_type>>) {
    return std::forward<X>(x);
  } else {
    using T = Plain<X>::value_type;
    return apply<T, float>(math::Cast<T>{}, use_operand(std::forward<X>(x)));
  }
}

/// Compares integers by value, whatever their signedness and width.
template <class Op, class A, class B>
auto compare(A&& a, B&& b) {
  if constexpr ((WideInteger<Plain<A>> || WideInteger<Plain<B>>) && Valid<Plain<A>, Plain<B>> &&
                Integer<CommonElement<Plain<A>, Plain<B>>>) {
    using Device = DeviceOf<Plain<A>, Plain<B>>;
    const int side_a = compare_with_range<int64_t>(a), side_b = compare_with_range<int64_t>(b);
    return apply<bool, int64_t>(math::WideComparison<Op>{{}, side_a != side_b, Op{}(side_a, side_b)},
                                as_expr<Device, int64_t, true>(std::forward<A>(a)),
                                as_expr<Device, int64_t, true>(std::forward<B>(b)));
  } else if constexpr (Expression<A> != Expression<B> && HalfFloat<CommonElement<Plain<A>, Plain<B>>>) {
    return map<Op>(round_to_element(std::forward<A>(a)), round_to_element(std::forward<B>(b)));
  } else {
    return map<Op>(std::forward<A>(a), std::forward<B>(b));
  }
}

template <class Op, class X, class Count>
auto shift(X&& x, Count&& count) {
  return map<Op>(std::forward<X>(x), saturate_scalar<int64_t, Saturation::both>(std::forward<Count>(count)));
}

}  // namespace detail

template <class A, class B>
  requires detail::Mappable<A, B>
auto operator<(A&& a, B&& b) {
  return detail::compare<detail::math::Less>(std::forward<A>(a), std::forward<B>(b));
}

template <class A, class B>
  requires detail::Mappable<A, B>
auto operator<=(A&& a, B&& b) {
  return detail::compare<detail::math::LessEqual>(std::forward<A>(a), std::forward<B>(b));
}

template <class A, class B>
  requires detail::Mappable<A, B>
auto operator>(A&& a, B&& b) {
  return detail::compare<detail::math::Less>(std::forward<B>(b), std::forward<A>(a));
}

template <class A, class B>
  requires detail::Mappable<A, B>
auto operator>=(A&& a, B&& b) {
  return detail::compare<detail::math::LessEqual>(std::forward<B>(b), std::forward<A>(a));
}

template <class A, class B>
  requires detail::Mappable<A, B>
auto operator==(A&& a, B&& b) {
  return detail::compare<detail::math::Equal>(std::forward<A>(a), std::forward<B>(b));
}

template <class A, class B>
  requires detail::Mappable<A, B>
auto operator!=(A&& a, B&& b) {
  return detail::compare<detail::math::NotEqual>(std::forward<A>(a), std::forward<B>(b));
}

template <Expression X>
auto isnan(X&& x) {
  return detail::map<detail::math::IsNan>(std::forward<X>(x));
}

template <Expression X>
auto isinf(X&& x) {
  return detail::map<detail::math::IsInf>(std::forward<X>(x));
}

template <Expression X>
auto isfinite(X&& x) {
  return detail::map<detail::math::IsFinite>(std::forward<X>(x));
}

template <class A, class B>
  requires detail::Mappable<A, B>
auto operator&&(A&& a, B&& b) {
  return detail::map<detail::math::And>(std::forward<A>(a), std::forward<B>(b));
}

template <class A, class B>
  requires detail::Mappable<A, B>
auto operator||(A&& a, B&& b) {
  return detail::map<detail::math::Or>(std::forward<A>(a), std::forward<B>(b));
}

template <Expression X>
auto operator!(X&& x) {
  return detail::map<detail::math::Not>(std::forward<X>(x));
}

template <class A, class B>
  requires detail::Mappable<A, B>
auto operator&(A&& a, B&& b) {
  return detail::map<detail::math::BitAnd>(std::forward<A>(a), std::forward<B>(b));
}

template <class A, class B>
  requires detail::Mappable<A, B>
auto operator|(A&& a, B&& b) {
  return detail::map<detail::math::BitOr>(std::forward<A>(a), std::forward<B>(b));
}

template <class A, class B>
  requires detail::Mappable<A, B>
auto operator^(A&& a, B&& b) {
  return detail::map<detail::math::BitXor>(std::forward<A>(a), std::forward<B>(b));
}

template <Expression X>
auto operator~(X&& x) {
  return detail::map<detail::math::BitNot>(std::forward<X>(x));
}

template <class A, class B>
  requires detail::Mappable<A, B>
auto operator<<(A&& a, B&& b) {
  return detail::shift<detail::math::ShiftLeft>(std::forward<A>(a), std::forward<B>(b));
}

template <class A, class B>
  requires detail::Mappable<A, B>
auto operator>>(A&& a, B&& b) {
  return detail::shift<detail::math::ShiftRight>(std::forward<A>(a), std::forward<B>(b));
}

}  // namespace weft
