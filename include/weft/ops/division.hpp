// Quotients and remainders. An integer divisor of zero is a CheckError.
#pragma once

#include "weft/expr/gather.hpp"

namespace weft {
namespace detail::math {

struct Division : Arithmetic {
  template <class...>
  static constexpr bool lanewise = true;
  static constexpr bool is_cheap = false;
};

/// Truncates. Dividing by 0 gives 0 and dividing by -1 wraps, where the CPU would raise a signal.
struct Divide : OrComplex<Arithmetic> {
  static constexpr bool is_cheap = false;
  static constexpr bool divides = true;  // for cuda/kernels/quotient.hpp

  template <class T, class>
  static constexpr bool lanewise = !Inexact<T>;

  template <class V>
  WEFT_FN WEFT_INLINE V operator()(const V& a, const V& b) const {
    if constexpr (Inexact<Lane<V>>) {
      return a / b;
    } else {
      return b == 0 || b == -1 ? multiply(a, b) : a / b;
    }
  }
};

/// Has the dividend's sign.
struct Remainder : Division {
  template <class T>
  WEFT_FN WEFT_INLINE T operator()(T a, T b) const {
    if constexpr (Floating<T>) {
      return std::fmod(a, b);
    } else {
      return b == 0 || b == -1 ? 0 : a % b;
    }
  }
};

/// Has the divisor's sign.
struct Modulo : Division {
  template <class T>
  WEFT_FN WEFT_INLINE T operator()(T a, T b) const {
    const T rest = Remainder{}(a, b);
    if (rest == 0) return b < 0 ? -T(0) : T(0);
    return (rest < 0) != (b < 0) ? rest + b : rest;
  }
};

struct FloorDivide : Division {
  template <class T>
  WEFT_FN WEFT_INLINE T operator()(T a, T b) const {
    const T rest = Remainder{}(a, b);
    const T borrow = rest != 0 && (rest < 0) != (b < 0) ? 1 : 0;
    if constexpr (Floating<T>) {
      if (b == 0) return a / b;
      // floor(a / b) would disagree with `mod` where the quotient rounds up to a whole number.
      const T quotient = rint((a - rest) / b) - borrow;
      return quotient != 0 ? quotient : has_sign_bit(a) == has_sign_bit(b) ? T(0) : -T(0);
    } else {
      return Divide{}(a, b) - borrow;
    }
  }
};

struct NonZero {
  static constexpr const char* broken = "integer division by zero";

  template <class V>
  WEFT_FN WEFT_INLINE auto holds(const V& divisor) const {
    return convert<bool>(divisor);
  }

  static void raise(const Where& statement, const Fault& fault, const char* message);
};

}  // namespace detail::math

namespace detail {

/// Checks a scalar divisor on the host, and any other where it is computed.
template <class Op, class A, class B>
auto divide(A&& a, B&& b) {
  if constexpr (!Compatible<Plain<A>, Plain<B>> || Inexact<CommonElement<Plain<A>, Plain<B>>>) {
    return map<Op>(std::forward<A>(a), std::forward<B>(b));
  } else if constexpr (Expression<B>) {
    const auto plain = map<Op>(a, b);
    auto result = map<Op>(std::forward<A>(a), guarded(math::NonZero{}, use_operand(std::forward<B>(b)).expr(),
                                                      plain.deferred_error ? decltype(plain.sizes){} : plain.sizes));
    result.deferred_error = plain.deferred_error;
    return result;
  } else {
    auto plain = map<Op>(std::forward<A>(a), b);
    if (b == 0 && !plain.deferred_error) plain.deferred_error = DeferredError::of<CheckError>(math::NonZero::broken);
    return plain;
  }
}

}  // namespace detail

/// Integers truncate, as in C++.
template <class A, class B>
  requires detail::Mappable<A, B>
auto operator/(A&& a, B&& b) {
  return detail::divide<detail::math::Divide>(std::forward<A>(a), std::forward<B>(b));
}

/// The remainder of a truncating division.
template <class A, class B>
  requires detail::Mappable<A, B>
auto operator%(A&& a, B&& b) {
  return detail::divide<detail::math::Remainder>(std::forward<A>(a), std::forward<B>(b));
}

/// The quotient, rounded down.
template <class A, class B>
  requires detail::Mappable<A, B>
auto floor_div(A&& a, B&& b) {
  return detail::divide<detail::math::FloorDivide>(std::forward<A>(a), std::forward<B>(b));
}

/// The remainder of `floor_div`.
template <class A, class B>
  requires detail::Mappable<A, B>
auto mod(A&& a, B&& b) {
  return detail::divide<detail::math::Modulo>(std::forward<A>(a), std::forward<B>(b));
}

}  // namespace weft

#if WEFT_INCLUDE_DEFINITIONS
#include "weft/ops/impl/division.hpp"
#endif
