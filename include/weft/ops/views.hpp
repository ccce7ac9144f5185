// Strided views. Of a tensor or a view they give a View; of an expression, another expression.
#pragma once

#include <optional>

#include "weft/expr/reduce.hpp"

namespace weft {
namespace detail {

template <class E, int Axis>
inline constexpr int axis_in = axis_of<Axis, Plain<E>::rank>;

template <int... Axes>
struct Listed {
  static constexpr int from(int i) { return std::array<int, sizeof...(Axes)>{Axes...}[i]; }
};

template <int Rank>
struct SwappingLast {
  static constexpr int from(int i) { return i < Rank - 2 ? i : 2 * Rank - 3 - i; }
};

template <int From, int To>
struct MovingAxis {
  static constexpr int from(int i) { return i == To ? From : Dropping<From>::from(Inserting<To>::from(i)); }
};

template <class Extents, int Axis>
struct Forgetting {
  template <int I>
  using At = std::conditional_t<I == Axis, Dynamic, Nth<I, Extents>>;
};

/// The extents of `E`, with one of them no longer known.
template <class E, int Axis>
using Forgotten = EachAxis<E::rank, Forgetting<typename E::Extents, Axis>>;

template <class E>
decltype(auto) read_only(const E& e) {
  if constexpr (requires { e.cview(); })
    return e.cview();
  else
    return e;
}

/// The view of `e` with `Rank` axes in the given order; see `Remap::picking`.
template <int Rank, class Order, class E>
auto reorder_axes(E&& e, const Where& where) {
  const auto remap = Remap<Plain<E>::rank, Rank>::picking(e.shape(where), Order::from);
  return apply_view<EachAxis<Rank, Picked<typename Plain<E>::Extents, Order>>>(std::forward<E>(e), remap);
}

struct SliceRange {
  int64_t start, count, step;
};

/// Checks the arguments of `slice` against an `axis` of `size`, and resolves negative and missing indices.
SliceRange resolve_slice(int64_t begin, const std::optional<SaturatedInteger>& end, int64_t step, int axis,
                         int64_t size, const Where& where);

/// Checks the arguments of `windows`, and returns the number of windows along `axis`.
int64_t count_windows(Sizes shape, int axis, int64_t size, int64_t step, int64_t dilation, const Where& where);

void check_squeezable(Sizes shape, int axis, const Where& where);
void check_broadcastable(Sizes from, Sizes to, const Where& where);

}  // namespace detail

/// Positions `begin`, `begin + step`, ... up to but not including `end`, on one axis.
template <int Axis, Expression E>
auto slice(E&& e, detail::SaturatedInteger begin, std::optional<detail::SaturatedInteger> end = {},
           detail::SaturatedInteger step = 1, detail::Where where = detail::Where::current()) {
  using P = detail::Plain<E>;
  if constexpr (!detail::HasAxes<P, Axis>) {
    return detail::refuse_axes<P, Axis>();
  } else {
    constexpr int axis = detail::axis_in<E, Axis>;
    auto remap = detail::unchanged(e, where);
    const auto range = detail::resolve_slice(begin.value, end, step.value, axis, remap.shape[axis], where);
    remap.shape[axis] = range.count;
    remap.axes[axis] = {axis, range.start, range.step};
    return detail::apply_view<detail::Forgotten<P, axis>>(std::forward<E>(e), remap);
  }
}

/// One axis in reverse.
template <int Axis, Expression E>
auto flip(E&& e, detail::Where where = detail::Where::current()) {
  using P = detail::Plain<E>;
  if constexpr (!detail::HasAxes<P, Axis>) {
    return detail::refuse_axes<P, Axis>();
  } else {
    constexpr int axis = detail::axis_in<E, Axis>;
    auto remap = detail::unchanged(e, where);
    remap.axes[axis] = {axis, detail::math::maximum<std::int64_t>(remap.shape[axis] - 1, 0), -1};
    return detail::apply_view<typename P::Extents>(std::forward<E>(e), remap);
  }
}

/// Axis i of the result is axis `Axes[i]` of `e`.
template <int... Axes, Expression E>
auto permute(E&& e, detail::Where where = detail::Where::current()) {
  using P = detail::Plain<E>;
  if constexpr (!detail::HasAxes<P, Axes...>) {
    return detail::refuse_axes<P, Axes...>();
  } else if constexpr (sizeof...(Axes) != P::rank) {
    detail::rule::rank_matches<sizeof...(Axes) == P::rank>();
    return detail::Invalid{};
  } else {
    return detail::reorder_axes<P::rank, detail::Listed<detail::axis_in<E, Axes>...>>(std::forward<E>(e), where);
  }
}

/// Moves axis `From` to index `To`. The other axes keep their order.
template <int From, int To, Expression E>
auto moveaxis(E&& e, detail::Where where = detail::Where::current()) {
  using P = detail::Plain<E>;
  if constexpr (!detail::HasAxes<P, From>) {
    return detail::refuse_axes<P, From>();
  } else if constexpr (!detail::HasAxes<P, To>) {
    return detail::refuse_axes<P, To>();
  } else {
    using Order = detail::MovingAxis<detail::axis_in<E, From>, detail::axis_in<E, To>>;
    return detail::reorder_axes<P::rank, Order>(std::forward<E>(e), where);
  }
}

/// Swaps the last two axes.
template <Expression E>
auto transpose(E&& e, detail::Where where = detail::Where::current()) {
  using P = detail::Plain<E>;
  if constexpr (!detail::HasAxes<P, -2>) {
    return detail::refuse_axes<P, -2>();
  } else {
    return detail::reorder_axes<P::rank, detail::SwappingLast<P::rank>>(std::forward<E>(e), where);
  }
}

/// Removes an axis of size 1.
template <int Axis, Expression E>
auto squeeze(E&& e, detail::Where where = detail::Where::current()) {
  using P = detail::Plain<E>;
  if constexpr (!detail::HasAxes<P, Axis>) {
    return detail::refuse_axes<P, Axis>();
  } else {
    constexpr int axis = detail::axis_in<E, Axis>;
    detail::rule::extents_agree<detail::Agree<detail::Nth<axis, typename P::Extents>, detail::Fixed<1>>>();
    detail::check_squeezable(e.shape(where), axis, where);
    return detail::reorder_axes<P::rank - 1, detail::Dropping<axis>>(std::forward<E>(e), where);
  }
}

/// Adds an axis of size 1, which is axis `Axis` of the result.
template <int Axis, Expression E>
auto unsqueeze(E&& e, detail::Where where = detail::Where::current()) {
  constexpr int rank = detail::Plain<E>::rank + 1;
  if constexpr (!detail::Valid<detail::Plain<E>> || !detail::axis_in_range<Axis, rank>) {
    detail::rule::axes_in_range<!detail::Valid<detail::Plain<E>>>();
    return detail::Invalid{};
  } else {
    return detail::reorder_axes<rank, detail::Inserting<detail::axis_of<Axis, rank>>>(std::forward<E>(e), where);
  }
}

/// A diagonal of the last two axes, as the last axis. It is `offset` columns to the right of the main diagonal.
template <Expression E>
auto diagonal(E&& e, detail::SaturatedInteger offset = 0, detail::Where where = detail::Where::current()) {
  using P = detail::Plain<E>;
  if constexpr (!detail::HasAxes<P, -2>) {
    return detail::refuse_axes<P, -2>();
  } else {
    constexpr int axis = P::rank - 2;
    const auto shape = e.shape(where);
    auto remap = detail::Remap<P::rank, P::rank - 1>::identity(shape);
    const std::int64_t first_row = -std::min<std::int64_t>(std::max(offset.value, -shape[axis]), 0);
    const std::int64_t first_column = std::max<std::int64_t>(std::min(offset.value, shape[axis + 1]), 0);
    remap.shape[axis] = std::min(shape[axis] - first_row, shape[axis + 1] - first_column);
    const bool is_empty = remap.shape[axis] == 0;
    remap.axes[axis] = {axis, is_empty ? 0 : first_row};
    remap.axes[axis + 1] = {axis, is_empty ? 0 : first_column};
    return detail::apply_view<detail::EachAxis<P::rank - 1, detail::Forgetting<typename P::Extents, axis>>>(
        std::forward<E>(e), remap);
  }
}

/// `e` stretched to `shape` by NumPy's rules; read-only.
template <Expression E, int Rank>
auto broadcast_to(const E& e, const Shape<Rank>& shape, detail::Where where = detail::Where::current()) {
  if constexpr (!detail::Valid<E> || E::rank > Rank) {
    detail::rule::rank_fits<!detail::Valid<E>>();
    return detail::Invalid{};
  } else {
    const auto old = e.shape(where);
    detail::check_broadcastable(old, detail::checked(shape, where), where);
    detail::Remap<E::rank, Rank> remap{shape, {}};
    for (int axis = 0; axis < E::rank; ++axis) remap.axes[axis].follows = old[axis] == 1 ? -1 : axis + Rank - E::rank;
    return detail::read_only(e).template remapped<detail::Unknown<Rank>>(remap);
  }
}

/// Every `step`th run of `size` elements, `dilation` apart, along an axis. The run is a new last axis; read-only.
template <int Axis, Expression E>
auto windows(const E& e, std::int64_t size, std::int64_t step = 1, std::int64_t dilation = 1,
             detail::Where where = detail::Where::current()) {
  if constexpr (!detail::HasAxes<E, Axis>) {
    return detail::refuse_axes<E, Axis>();
  } else {
    constexpr int axis = detail::axis_in<E, Axis>;
    const auto old = e.shape(where);
    auto remap = detail::Remap<E::rank, E::rank + 1>::picking(old, detail::Inserting<E::rank>::from);
    remap.shape[axis] = detail::count_windows(old, axis, size, step, dilation, where);
    remap.shape[-1] = size;
    remap.shape = detail::checked(remap.shape, where);
    remap.axes[axis] = {axis, 0, remap.shape[axis] > 1 ? step : 1, size > 1 ? dilation : 1};
    using Extents = detail::Join<detail::Forgotten<E, axis>, detail::List<detail::Dynamic>>;
    return detail::read_only(e).template remapped<Extents>(remap);
  }
}

}  // namespace weft

#if WEFT_INCLUDE_DEFINITIONS
#include "weft/ops/impl/views.hpp"
#endif
