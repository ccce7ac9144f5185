// The reductions: `sum(e)` over every axis, `sum<0, -1>(e)` over some, `sum<-1>(e, keepdims)` keeping them as ones.
#pragma once

#include "weft/expr/reduce.hpp"
#include "weft/ops/arithmetic.hpp"
#include "weft/ops/division.hpp"
#include "weft/ops/elementwise.hpp"
#include "weft/ops/functions.hpp"
#include "weft/ops/reducers.hpp"

namespace weft {
namespace detail {

namespace math {

/// The square root of a norm or a deviation, whose gradient at 0 is 0.
struct RootOfSquares : Sqrt {};

}  // namespace math

[[noreturn]] void throw_empty_reduction_error(const char* operation, Sizes shape, const Where& where);

/// For reducers that have no result for an empty input. Those that return an index also reduce each element's index.
template <class Reducer, int... Axes, class E, class Dims>
auto reduce_to_extreme(const char* name, E&& e, Dims dims, const Where& where) {
  if constexpr (!HasAxes<Plain<E>, Axes...>) {
    return refuse_axes<Plain<E>, Axes...>();
  } else {
    const auto reduced_shape = reduced_part<Axes...>(e.shape(where));
    if (reduced_shape.numel() == 0) throw_empty_reduction_error(name, e.shape(where), where);
    if constexpr (OneOf<Reducer, math::ArgExtreme<true>, math::ArgExtreme<false>>) {
      return reduce<Reducer, Axes...>(std::forward<E>(e), dims, where,
                                      positions<typename Plain<E>::device_type>(reduced_shape));
    } else {
      return reduce<Reducer, Axes...>(std::forward<E>(e), dims, where);
    }
  }
}

}  // namespace detail

/// Of `bool` and integers, an `int64_t`.
template <int... Axes, Expression E, detail::DimsChoice Dims = detail::DropDims>
auto sum(E&& e, Dims dims = {}, detail::Where where = detail::Where::current()) {
  return detail::reduce<detail::math::Sum<detail::math::Wide>, Axes...>(std::forward<E>(e), dims, where);
}

template <int... Axes, Expression E, detail::DimsChoice Dims = detail::DropDims>
auto prod(E&& e, Dims dims = {}, detail::Where where = detail::Where::current()) {
  return detail::reduce<detail::math::Product, Axes...>(std::forward<E>(e), dims, where);
}

template <int... Axes, Expression E, detail::DimsChoice Dims = detail::DropDims>
auto mean(E&& e, Dims dims = {}, detail::Where where = detail::Where::current()) {
  const auto shape = e.shape(where);
  using Reducer = detail::math::Sum<detail::math::OrComplex<detail::math::Real>>;
  return detail::reduce<Reducer, Axes...>(std::forward<E>(e), dims, where) /
         detail::reduced_part<Axes...>(shape).numel();
}

/// The population variance: it divides by n.
template <int... Axes, Expression E, detail::DimsChoice Dims = detail::DropDims>
auto var(E&& e, Dims dims = {}, detail::Where where = detail::Where::current()) {
  return detail::reduce<detail::math::Variance, Axes...>(std::forward<E>(e), dims, where);
}

template <int... Axes, Expression E, detail::DimsChoice Dims = detail::DropDims>
auto stddev(E&& e, Dims dims = {}, detail::Where where = detail::Where::current()) {
  return detail::map<detail::math::RootOfSquares>(var<Axes...>(std::forward<E>(e), dims, where));
}

/// The variance with the divisor `max(n - correction, 0)`. A `correction` of 1 gives the sample variance.
template <int... Axes, Expression E, detail::DimsChoice Dims = detail::DropDims>
auto var(E&& e, double correction, Dims dims = {}, detail::Where where = detail::Where::current()) {
  const auto count = static_cast<double>(detail::reduced_part<Axes...>(e.shape(where)).numel());
  const double scale = count <= correction ? detail::math::highest<double> : count / (count - correction);
  return var<Axes...>(std::forward<E>(e), dims, where) * scale;
}

template <int... Axes, Expression E, detail::DimsChoice Dims = detail::DropDims>
auto stddev(E&& e, double correction, Dims dims = {}, detail::Where where = detail::Where::current()) {
  return detail::map<detail::math::RootOfSquares>(var<Axes...>(std::forward<E>(e), correction, dims, where));
}

/// `log(sum(exp(e)))`, without overflow.
template <int... Axes, Expression E, detail::DimsChoice Dims = detail::DropDims>
auto logsumexp(E&& e, Dims dims = {}, detail::Where where = detail::Where::current()) {
  return detail::reduce<detail::math::LogSumExp, Axes...>(std::forward<E>(e), dims, where);
}

template <int... Axes, Expression E, detail::DimsChoice Dims = detail::DropDims>
auto min(E&& e, Dims dims = {}, detail::Where where = detail::Where::current()) {
  return detail::reduce_to_extreme<detail::math::Extreme<false>, Axes...>("min", std::forward<E>(e), dims, where);
}

template <int... Axes, Expression E, detail::DimsChoice Dims = detail::DropDims>
auto max(E&& e, Dims dims = {}, detail::Where where = detail::Where::current()) {
  return detail::reduce_to_extreme<detail::math::Extreme<true>, Axes...>("max", std::forward<E>(e), dims, where);
}

/// The position, flat over the reduced axes, of the first NaN or else the first minimum.
template <int... Axes, Expression E, detail::DimsChoice Dims = detail::DropDims>
auto argmin(E&& e, Dims dims = {}, detail::Where where = detail::Where::current()) {
  return detail::reduce_to_extreme<detail::math::ArgExtreme<false>, Axes...>("argmin", std::forward<E>(e), dims, where);
}

/// The position, flat over the reduced axes, of the first NaN or else the first maximum.
template <int... Axes, Expression E, detail::DimsChoice Dims = detail::DropDims>
auto argmax(E&& e, Dims dims = {}, detail::Where where = detail::Where::current()) {
  return detail::reduce_to_extreme<detail::math::ArgExtreme<true>, Axes...>("argmax", std::forward<E>(e), dims, where);
}

template <int... Axes, Expression E, detail::DimsChoice Dims = detail::DropDims>
auto any(E&& e, Dims dims = {}, detail::Where where = detail::Where::current()) {
  return detail::reduce<detail::math::Truth<false>, Axes...>(std::forward<E>(e), dims, where);
}

template <int... Axes, Expression E, detail::DimsChoice Dims = detail::DropDims>
auto all(E&& e, Dims dims = {}, detail::Where where = detail::Where::current()) {
  return detail::reduce<detail::math::Truth<true>, Axes...>(std::forward<E>(e), dims, where);
}

/// The number of elements that are not zero, as an `int64_t`. NaN is not zero.
template <int... Axes, Expression E, detail::DimsChoice Dims = detail::DropDims>
auto count_nonzero(E&& e, Dims dims = {}, detail::Where where = detail::Where::current()) {
  return sum<Axes...>(cast<bool>(std::forward<E>(e)), dims, where);
}

/// Reduces with `op`, which must be associative and commutative, and on `gpu` marked `WEFT_FN`. The result has the type
/// that `e` and `identity` meet in.
template <int... Axes, Expression E, class F, detail::Number Identity, detail::DimsChoice Dims = detail::DropDims>
auto reduce(E&& e, F op, Identity identity, Dims = {}, detail::Where where = detail::Where::current()) {
  using T = detail::CommonElement<detail::Plain<E>, Identity>;
  using Argument = detail::Argument<T>;
  if constexpr (!detail::HasAxes<detail::Plain<E>, Axes...>) {
    return detail::refuse_axes<detail::Plain<E>, Axes...>();
  } else if constexpr (!detail::Callable<F, Argument, Argument>) {
    return detail::refuse_functor<F, Argument, Argument>();
  } else {
    detail::scalar<typename detail::Plain<E>::device_type, T>(identity).check(where);
    using Call = detail::Call<typename detail::Plain<E>::device_type, F, Argument, Argument>;
    return detail::make_reduction<detail::axis_mask<detail::Plain<E>::rank, Axes...>, std::same_as<Dims, KeepDims>>(
        detail::math::Custom<Call, T, Argument>{{}, Call{op}, detail::convert_scalar<detail::Computed<T>>(identity)},
        detail::use_operand(std::forward<E>(e)).expr(), where);
  }
}

/// A matrix's rows, added together.
template <Expression E>
auto sum_rows(E&& e, detail::Where where = detail::Where::current()) {
  detail::rule::rank_matches<detail::Plain<E>::rank == 2 || !detail::Valid<detail::Plain<E>>>();
  if constexpr (detail::Plain<E>::rank == 2) {
    return sum<0>(std::forward<E>(e), detail::DropDims{}, where);
  } else {
    return detail::Invalid{};
  }
}

/// A matrix's columns, added together.
template <Expression E>
auto sum_cols(E&& e, detail::Where where = detail::Where::current()) {
  detail::rule::rank_matches<detail::Plain<E>::rank == 2 || !detail::Valid<detail::Plain<E>>>();
  if constexpr (detail::Plain<E>::rank == 2) {
    return sum<1>(std::forward<E>(e), detail::DropDims{}, where);
  } else {
    return detail::Invalid{};
  }
}

/// The sum over every axis but one.
template <int Axis, Expression E>
auto sum_except(E&& e, detail::Where where = detail::Where::current()) {
  if constexpr (!detail::HasAxes<detail::Plain<E>, Axis>) {
    return detail::refuse_axes<detail::Plain<E>, Axis>();
  } else {
    constexpr unsigned others =
        detail::axis_mask<detail::Plain<E>::rank> & ~detail::axis_mask<detail::Plain<E>::rank, Axis>;
    return detail::make_reduction<others, false>(detail::math::Sum<detail::math::Wide>{},
                                                 detail::use_operand(std::forward<E>(e)).expr(), where);
  }
}

}  // namespace weft

#if WEFT_INCLUDE_DEFINITIONS
#include "weft/ops/impl/reductions.hpp"
#endif
