// Dual numbers, by which an `elementwise` functor is differentiated if its call operator is a template.
#pragma once

#include "weft/autograd/chain_rule.hpp"

namespace weft::detail {
namespace dual {

/// A value and its derivative. Argument-dependent lookup finds its functions.
template <class T>
struct Dual {
  T value, tangent;

  template <class U = T>
    requires std::is_arithmetic_v<U>
  WEFT_FN Dual(U value = 0, T tangent = 0) : value(static_cast<T>(value)), tangent(tangent) {}

  template <class Op>
  WEFT_FN static Dual apply(const Dual& x) {
    const T y = Op{}(x.value);
    return {y, math::apply_slope(x.tangent, get_slope(math::Wrt<Op>{}, y, x.value))};
  }

  template <class Op>
  WEFT_FN static Dual apply(const Dual& a, const Dual& b) {
    const T y = Op{}(a.value, b.value);
    return {y, math::apply_slope(a.tangent, get_slope(math::Wrt<Op, 0>{}, y, a.value, b.value)) +
                   math::apply_slope(b.tangent, get_slope(math::Wrt<Op, 1>{}, y, a.value, b.value))};
  }

  // clang-format off
  WEFT_FN friend Dual operator+(const Dual& x) { return x; }
  WEFT_FN friend Dual operator-(const Dual& x) { return {-x.value, -x.tangent}; }
  WEFT_FN friend Dual operator+(const Dual& a, const Dual& b) { return {a.value + b.value, a.tangent + b.tangent}; }
  WEFT_FN friend Dual operator-(const Dual& a, const Dual& b) { return a + -b; }
  WEFT_FN friend Dual operator*(const Dual& a, const Dual& b) { return apply<math::Multiply>(a, b); }
  WEFT_FN friend Dual operator/(const Dual& a, const Dual& b) { return apply<math::Divide>(a, b); }
  WEFT_FN Dual& operator+=(const Dual& other) { return *this = *this + other; }
  WEFT_FN Dual& operator-=(const Dual& other) { return *this = *this - other; }
  WEFT_FN Dual& operator*=(const Dual& other) { return *this = *this * other; }
  WEFT_FN Dual& operator/=(const Dual& other) { return *this = *this / other; }

  WEFT_FN friend bool operator==(const Dual& a, const Dual& b) { return a.value == b.value; }
  WEFT_FN friend bool operator<(const Dual& a, const Dual& b) { return a.value < b.value; }
  WEFT_FN friend bool operator<=(const Dual& a, const Dual& b) { return a.value <= b.value; }
  WEFT_FN friend bool operator>(const Dual& a, const Dual& b) { return a.value > b.value; }
  WEFT_FN friend bool operator>=(const Dual& a, const Dual& b) { return a.value >= b.value; }

  WEFT_FN friend Dual abs(const Dual& x) { return apply<math::Abs>(x); }
  WEFT_FN friend Dual fabs(const Dual& x) { return apply<math::Abs>(x); }
  WEFT_FN friend Dual sqrt(const Dual& x) { return apply<math::Sqrt>(x); }
  WEFT_FN friend Dual exp(const Dual& x) { return apply<math::Exp>(x); }
  WEFT_FN friend Dual expm1(const Dual& x) { return apply<math::Expm1>(x); }
  WEFT_FN friend Dual log(const Dual& x) { return apply<math::Log>(x); }
  WEFT_FN friend Dual log1p(const Dual& x) { return apply<math::Log1p>(x); }
  WEFT_FN friend Dual sin(const Dual& x) { return apply<math::Sin>(x); }
  WEFT_FN friend Dual cos(const Dual& x) { return apply<math::Cos>(x); }
  WEFT_FN friend Dual tan(const Dual& x) { return apply<math::Tan>(x); }
  WEFT_FN friend Dual asin(const Dual& x) { return apply<math::Asin>(x); }
  WEFT_FN friend Dual acos(const Dual& x) { return apply<math::Acos>(x); }
  WEFT_FN friend Dual atan(const Dual& x) { return apply<math::Atan>(x); }
  WEFT_FN friend Dual sinh(const Dual& x) { return apply<math::Sinh>(x); }
  WEFT_FN friend Dual cosh(const Dual& x) { return apply<math::Cosh>(x); }
  WEFT_FN friend Dual tanh(const Dual& x) { return apply<math::Tanh>(x); }
  WEFT_FN friend Dual erf(const Dual& x) { return apply<math::Erf>(x); }
  WEFT_FN friend Dual pow(const Dual& a, const Dual& b) { return apply<math::Pow>(a, b); }
  WEFT_FN friend Dual atan2(const Dual& a, const Dual& b) { return apply<math::Atan2>(a, b); }
  WEFT_FN friend Dual fmin(const Dual& a, const Dual& b) { return apply<math::Minimum>(a, b); }
  WEFT_FN friend Dual fmax(const Dual& a, const Dual& b) { return apply<math::Maximum>(a, b); }
  // clang-format on
};

template <class T>
using Lifted = std::conditional_t<std::floating_point<T>, Dual<T>, T>;

template <class T, class V>
WEFT_FN WEFT_INLINE Lifted<T> lift(const V& value, [[maybe_unused]] bool is_varied) {
  if constexpr (std::floating_point<T>)
    return {value, T(is_varied)};
  else
    return static_cast<T>(value);
}

template <class Device, class F, class... Ts, int I, std::size_t... J, class... Vs>
WEFT_FN WEFT_INLINE auto find_tangent(const math::Wrt<Call<Device, F, Ts...>, I>& operand, std::index_sequence<J...>,
                                      const Vs&... values) {
  return Call<Device, F, Lifted<Ts>...>{operand.op.f}(lift<Ts>(values, J == I)...).tangent;
}

}  // namespace dual

namespace math {

template <class Device, class F, class... Ts>
inline constexpr bool has_scalar_slope<Call<Device, F, Ts...>> = true;

template <class Device, class F, class... Ts, int I, Used... Vs>
  requires std::invocable<const F&, dual::Lifted<Ts>...>
WEFT_FN WEFT_INLINE auto get_slope(Wrt<Call<Device, F, Ts...>, I> operand, Unused, const Vs&... values) {
  return dual::find_tangent(operand, std::index_sequence_for<Vs...>{}, values...);
}

}  // namespace math
}  // namespace weft::detail
