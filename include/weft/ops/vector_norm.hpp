// The p-norms of vectors.
#pragma once

#include "weft/ops/complex.hpp"
#include "weft/ops/reductions.hpp"

namespace weft {
namespace detail {
namespace math {

/// Reduces absolute values to the sum of their powers, or for an infinite `order` to their extreme. Its branches are
/// uniform, so the common orders do not pay for `pow`.
template <class T>
struct NormSum : Real {
  T order;

  template <class V>
  [[nodiscard]] WEFT_FN WEFT_INLINE V start() const {
    return V(order == lowest<T> ? highest<T> : T(0));
  }

  template <class V>
  [[nodiscard]] WEFT_FN WEFT_INLINE V merge(const V& a, const V& b) const {
    if (order == highest<T>) return maximum(a, b);
    return order == lowest<T> ? minimum(a, b) : a + b;
  }

  template <class V>
  [[nodiscard]] WEFT_FN WEFT_INLINE V step(const V& state, const V& x) const {
    if (order == 1 || is_infinite(order)) return merge(state, x);
    if (order == 2) return multiply_add(x, x, state);
    return state + (order == 0 ? select(x == V(0), V(0), V(1)) : pow(x, V(order)));
  }

  template <class V>
  WEFT_FN WEFT_INLINE static V finish(const V& state) {
    return state;
  }
};

/// The norm, from the result of `NormSum`.
template <class T>
struct NormRoot : Real {
  T order;

  template <class V>
  WEFT_FN WEFT_INLINE V operator()(const V& total) const {
    if (order == 0 || order == 1 || is_infinite(order)) return total;
    return order == 2 ? sqrt(total) : pow(total, V(1 / order));
  }
};

}  // namespace math

/// `e` with an inexact element type: integers become `double`.
template <class E>
decltype(auto) convert_to_inexact(E&& e) {
  if constexpr (Inexact<typename Plain<E>::value_type>)
    return std::forward<E>(e);
  else
    return cast<double>(std::forward<E>(e));
}

}  // namespace detail

/// The Euclidean norm. All the reduced axes together form the vector.
template <int... Axes, Expression E, detail::DimsChoice Dims = detail::DropDims>
auto vector_norm(E&& e, Dims dims = {}, detail::Where where = detail::Where::current()) {
  if constexpr (detail::Complex<typename detail::Plain<E>::value_type>) {
    return detail::call_sealed(std::forward<E>(e), [&](const auto& z) {
      return sqrt(sum<Axes...>(square(real(z)) + square(imag(z)), dims, where));
    });
  } else {
    return detail::map<detail::math::RootOfSquares>(
        sum<Axes...>(square(detail::convert_to_inexact(std::forward<E>(e))), dims, where));
  }
}

/// `pow(sum(pow(abs(e), order)), 1 / order)`. An `order` of 0 counts the non-zero elements, and one of plus or minus
/// infinity gives the maximum or minimum absolute value.
template <int... Axes, Expression E, detail::DimsChoice Dims = detail::DropDims>
auto vector_norm(E&& e, double order, Dims = {}, detail::Where where = detail::Where::current()) {
  using P = detail::Plain<E>;
  if constexpr (!detail::HasAxes<P, Axes...>) {
    return detail::refuse_axes<P, Axes...>();
  } else {
    if (order == detail::math::lowest<double> && detail::reduced_part<Axes...>(e.shape(where)).numel() == 0)
      detail::throw_empty_reduction_error("vector_norm", e.shape(where), where);
    using T = detail::PartOf<detail::math::Real::In<typename P::value_type>>;
    using C = detail::Computed<T>;
    auto total = detail::make_reduction<detail::axis_mask<P::rank, Axes...>, std::same_as<Dims, KeepDims>>(
        detail::math::NormSum<C>{{}, static_cast<C>(order)}, abs(detail::convert_to_inexact(std::forward<E>(e))),
        where);
    return detail::apply<T, C>(detail::math::NormRoot<C>{{}, static_cast<C>(order)}, std::move(total));
  }
}

}  // namespace weft
