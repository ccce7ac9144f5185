// Divides an axis into parts. Each part of a tensor or a view is a View, and of an expression another expression.
#pragma once

#include "weft/ops/views.hpp"

namespace weft {
namespace detail {

/// The indices that divide `axis` into `part_count` equal parts. Throws if there are none.
std::vector<int64_t> find_split_indices(Sizes shape, int axis, int64_t part_count, const Where& where);

/// A vector of `make_part(i)` for each i below `count`.
template <class MakePart>
auto collect_parts(int64_t count, const MakePart& make_part) {
  std::vector<decltype(make_part(0))> parts;
  parts.reserve(count);
  for (int64_t index = 0; index < count; ++index) parts.push_back(make_part(index));
  return parts;
}

template <class E, int Axis>
auto refuse_split() {
  return std::vector{refuse_axes<Plain<E>, Axis>()};
}

}  // namespace detail

/// The slices of an axis before, between and after `indices`, as a `std::vector`.
template <int Axis = 0, Expression E>
auto split(E&& e, std::span<const std::int64_t> indices, detail::Where where = detail::Where::current()) {
  if constexpr (!detail::HasAxes<detail::Plain<E>, Axis>) {
    return detail::refuse_split<E, Axis>();
  } else {
    const auto size = e.size(Axis, where);
    for (const auto index : indices) detail::checked_position("split", index, detail::axis_in<E, Axis>, size, where, 1);
    const auto last = std::ssize(indices);
    return detail::collect_parts(last + 1, [&](std::int64_t part) {
      return slice<Axis>(e, part == 0 ? 0 : indices[part - 1], part == last ? size : indices[part], 1, where);
    });
  }
}

template <int Axis = 0, Expression E>
auto split(E&& e, std::initializer_list<std::int64_t> indices, detail::Where where = detail::Where::current()) {
  return split<Axis>(std::forward<E>(e), std::span<const std::int64_t>(indices), where);
}

/// `part_count` slices of equal size.
template <int Axis = 0, Expression E, std::integral Count>
auto split(E&& e, Count part_count, detail::Where where = detail::Where::current()) {
  if constexpr (!detail::HasAxes<detail::Plain<E>, Axis>) {
    return detail::refuse_split<E, Axis>();
  } else {
    const auto indices = detail::find_split_indices(e.shape(where), detail::axis_in<E, Axis>,
                                                    detail::Located::saturated(part_count), where);
    return split<Axis>(std::forward<E>(e), indices, where);
  }
}

/// The slice at each index of an axis, without that axis, as a `std::vector`.
template <int Axis = 0, Expression E>
auto unstack(E&& e, detail::Where where = detail::Where::current()) {
  if constexpr (!detail::HasAxes<detail::Plain<E>, Axis>) {
    return detail::refuse_split<E, Axis>();
  } else {
    const auto slices = moveaxis<Axis, 0>(e, where);
    return detail::collect_parts(slices.size(0, where), [&](std::int64_t index) { return slices[{index, where}]; });
  }
}

}  // namespace weft

#if WEFT_INCLUDE_DEFINITIONS
#include "weft/ops/impl/splitting.hpp"
#endif
