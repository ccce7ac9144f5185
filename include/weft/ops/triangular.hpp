// The lower and upper triangles of matrices.
#pragma once

#include "weft/expr/reduce.hpp"
#include "weft/ops/choice.hpp"
#include "weft/ops/generators.hpp"
#include "weft/ops/logic.hpp"

namespace weft {
namespace detail {

template <bool IsLower, class E>
auto select_triangle(E&& e, int64_t k, const Where& where) {
  using P = Plain<E>;
  if constexpr (!HasAxes<P, -2>) {
    return refuse_axes<P, -2>();
  } else {
    const auto shape = e.shape(where);
    const auto offsets = make_diagonal_offsets<typename P::device_type>(Shape<2>(shape[-2], shape[-1]));
    const auto zero = convert_scalar<typename P::value_type>(0);
    if constexpr (IsLower)
      return weft::where(offsets <= k, std::forward<E>(e), zero);
    else
      return weft::where(offsets >= k, std::forward<E>(e), zero);
  }
}

}  // namespace detail

/// `e` with zeros above diagonal `k` of its last two axes. Diagonal `k` is `k` columns to the right of the main one.
template <Expression E>
auto tril(E&& e, detail::SaturatedInteger k = 0, detail::Where where = detail::Where::current()) {
  return detail::select_triangle<true>(std::forward<E>(e), k.value, where);
}

/// `e` with zeros below diagonal `k` of its last two axes.
template <Expression E>
auto triu(E&& e, detail::SaturatedInteger k = 0, detail::Where where = detail::Where::current()) {
  return detail::select_triangle<false>(std::forward<E>(e), k.value, where);
}

}  // namespace weft
