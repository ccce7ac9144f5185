// Reductions that skip NaN.
#pragma once

#include "weft/ops/choice.hpp"
#include "weft/ops/logic.hpp"
#include "weft/ops/reductions.hpp"

namespace weft {

/// The sum of the elements that are not NaN, or 0 if there are none.
template <int... Axes, Expression E, detail::DimsChoice Dims = detail::DropDims>
auto nansum(E&& e, Dims dims = {}, detail::Where where = detail::Where::current()) {
  if constexpr (detail::Inexact<typename detail::Plain<E>::value_type>) {
    return detail::call_sealed(std::forward<E>(e),
                               [&](const auto& x) { return sum<Axes...>(weft::where(isnan(x), 0, x), dims, where); });
  } else {
    return sum<Axes...>(std::forward<E>(e), dims, where);
  }
}

/// The mean of the elements that are not NaN, or NaN if there are none.
template <int... Axes, Expression E, detail::DimsChoice Dims = detail::DropDims>
auto nanmean(E&& e, Dims dims = {}, detail::Where where = detail::Where::current()) {
  if constexpr (detail::Inexact<typename detail::Plain<E>::value_type>) {
    return detail::call_sealed(std::forward<E>(e), [&](const auto& x) {
      return nansum<Axes...>(x, dims, where) / sum<Axes...>(!isnan(x), dims, where);
    });
  } else {
    return mean<Axes...>(std::forward<E>(e), dims, where);
  }
}

}  // namespace weft
