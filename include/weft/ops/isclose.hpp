// Comparison within a tolerance.
#pragma once

#include "weft/ops/logic.hpp"
#include "weft/ops/reductions.hpp"
#include "weft/tensor/transfer.hpp"

namespace weft {
namespace detail {
namespace math {

/// The last three operands are scalars. As `double`s, the tolerances also convert integer operands to that type.
struct IsClose : OrComplex<Real> {
  template <class>
  using Out = bool;

  template <class V>
  WEFT_FN WEFT_INLINE auto operator()(const V& a, const V& b, const V& rtol, const V& atol, const V& equal_nan) const {
    return a == b || (is_finite(b) && is_within_tolerance(a, b, real_part(rtol), real_part(atol))) ||
           (is_nan(a) && is_nan(b) && equal_nan != V(0));
  }

  template <class V, class Part>
  WEFT_FN WEFT_INLINE static auto is_within_tolerance(const V& a, const V& b, const Part& rtol, const Part& atol) {
    if constexpr (ComplexValue<V>) {
      // The modulus of a finite `b` may overflow, which would make the tolerance infinite.
      const Part scale = select(is_infinite(magnitude(b)), Part(0.25), Part(1));
      const V scaled_a(a.re * scale, a.im * scale), scaled_b(b.re * scale, b.im * scale);
      return fabs(scaled_a - scaled_b) <= multiply(atol, scale) + multiply(rtol, fabs(scaled_b));
    } else {
      return fabs(a - b) <= atol + multiply(rtol, fabs(b));
    }
  }
};

}  // namespace math

/// Rounds an operand to the 16-bit type `T`, as `==` does where one side is a scalar.
template <class T, class X>
decltype(auto) round_operand(X&& x) {
  if constexpr (Expression<X>)
    return round_to_element(std::forward<X>(x));
  else
    return convert_scalar<T>(x);
}

inline constexpr double default_rtol = 1e-5, default_atol = 1e-8;

}  // namespace detail

/// Whether `|a - b| <= atol + rtol * |b|`. An infinity is close only to itself, and NaN only to NaN with `equal_nan`.
template <class A, class B>
  requires detail::Mappable<A, B>
auto isclose(A&& a, B&& b, double rtol = detail::default_rtol, double atol = detail::default_atol,
             bool equal_nan = false) {
  using T = detail::CommonElement<detail::Plain<A>, detail::Plain<B>>;
  if constexpr (Expression<A> != Expression<B> && detail::HalfFloat<T>) {
    return detail::map<detail::math::IsClose>(detail::round_operand<T>(std::forward<A>(a)),
                                              detail::round_operand<T>(std::forward<B>(b)), rtol, atol, equal_nan);
  } else {
    return detail::map<detail::math::IsClose>(std::forward<A>(a), std::forward<B>(b), rtol, atol, equal_nan);
  }
}

/// Whether `isclose` holds for every element. It runs at once, and waits for the result.
template <class A, class B, class Build = detail::ThisBuild>
  requires detail::Mappable<A, B>
[[nodiscard]] auto allclose(A&& a, B&& b, double rtol = detail::default_rtol, double atol = detail::default_atol,
                            bool equal_nan = false, detail::Where where = detail::Where::current()) {
  const auto result =
      all(isclose(std::forward<A>(a), std::forward<B>(b), rtol, atol, equal_nan), detail::DropDims{}, where);
  return item<detail::Plain<decltype(result)>, Build>(result, where);
}

}  // namespace weft
