// Finite differences along an axis.
#pragma once

#include "weft/ops/arithmetic.hpp"
#include "weft/ops/logic.hpp"
#include "weft/ops/views.hpp"

namespace weft {

/// `e[i + 1] - e[i]` along an axis, or `!=` for `bool`, applied `Order` times.
template <int Axis = -1, unsigned Order = 1, Expression E>
auto diff(const E& e, detail::Where where = detail::Where::current()) {
  if constexpr (!detail::HasAxes<E, Axis>) {
    return detail::refuse_axes<E, Axis>();
  } else if constexpr (Order == 0) {
    return e.expr();
  } else {
    const std::int64_t distance = e.size(Axis, where) > 0 ? 1 : 0;
    auto next = slice<Axis>(e, distance, {}, 1, where), previous = slice<Axis>(e, 0, -distance, 1, where);
    if constexpr (std::same_as<typename E::value_type, bool>)
      return diff<Axis, Order - 1>(std::move(next) != std::move(previous), where);
    else
      return diff<Axis, Order - 1>(std::move(next) - std::move(previous), where);
  }
}

}  // namespace weft
