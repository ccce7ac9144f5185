// Builds reduction nodes.
#pragma once

#include <bit>

#include "weft/expr/map.hpp"

namespace weft {

/// Keeps a reduction's axes, with size 1, so that its result broadcasts against its operand.
inline constexpr struct KeepDims {
} keepdims;

namespace detail {

struct DropDims {};

template <class Dims>
concept DimsChoice = OneOf<Dims, KeepDims, DropDims>;

template <int Rank, int... Axes>
concept AxesInRange = (axis_in_range<Axes, Rank> && ...);

/// Bit k is the axis k from the end. No axes means all of them.
template <int Rank, int... Axes>
inline constexpr unsigned axis_mask =
    sizeof...(Axes) == 0 ? (1U << Rank) - 1 : (0U | ... | (1U << ((Rank - 1 - axis_of<Axes, Rank>)&31)));

template <int Rank, int... Axes>
concept AxesOf =
    AxesInRange<Rank, Axes...> && (sizeof...(Axes) == 0 || std::popcount(axis_mask<Rank, Axes...>) == sizeof...(Axes));

/// Whether `Axes` are axes of `E`. If not, `refuse_axes` says why.
template <class E, int... Axes>
concept HasAxes = Valid<E> && AxesOf<E::rank, Axes...>;

template <class E, int... Axes>
auto refuse_axes() {
  if constexpr (Valid<E>) {
    constexpr bool in_range = AxesInRange<E::rank, Axes...>;
    rule::axes_in_range<in_range>();
    rule::axes_distinct<!in_range || AxesOf<E::rank, Axes...>>();
  }
  return Invalid{};
}

/// The order of a reduction's result's axes; see `Remap::picking`.
template <int Rank, unsigned Mask, bool Keep>
struct Surviving {
  static constexpr int rank = Keep ? Rank : Rank - std::popcount(Mask);

  static constexpr bool reduced(int axis) { return (Mask >> (Rank - 1 - axis)) & 1U; }

  static constexpr int from(int i) {
    if (Keep) return reduced(i) ? -1 : i;
    int axis = 0;
    while (reduced(axis) || i-- > 0) ++axis;
    return axis;
  }
};

/// `shape` with size 1 on the axes that are not reduced.
template <int... Axes, int Rank>
Shape<Rank> reduced_part(Shape<Rank> shape) {
  for (int axis = 0; axis < Rank; ++axis) {
    if (!Surviving<Rank, axis_mask<Rank, Axes...>, true>::reduced(axis)) shape[axis] = 1;
  }
  return shape;
}

/// Reduces `e`, and `extras` that broadcast to it, over the axes of `Mask`.
template <unsigned Mask, bool Keep, class Reducer, class E, class... Extras>
auto make_reduction(const Reducer& reducer, const E& e, const Where& where, const Extras&... extras) {
  using T = Reducer::template Out<typename E::value_type>;
  using In = Computed<typename Reducer::template In<typename E::value_type>>;
  using Finished = decltype(Reducer::finish(reducer.template start<In>()));
  using Operand = WithRootHint<Converted<In, typename E::Tree>, find_varying_axes(typename E::Extents{})>::type;
  using Marked = std::conditional_t<Differentiable<E> && !Keep, math::Squeezed<Reducer>, Reducer>;
  using Tree =
      Node<Reduce<Marked, E::rank, Mask, keeps_pairs(E::Tree::features, Mask)>, Computed<T>,
           Node<Operands, In, Operand, typename Extras::Tree...>, Converted<Computed<T>, Node<ReducedValue, Finished>>>;
  using Order = Surviving<E::rank, Mask, Keep>;

  auto result = blank<typename E::device_type, T, EachAxis<Order::rank, Picked<typename E::Extents, Order>>, Tree>();
  result.sizes = Remap<E::rank, Order::rank>::picking(e.shape(where), Order::from).shape;
  Appender append(result);
  append.space(e.sizes);
  append.value(reducer);
  append.tables(e);
  (append.tables(extras), ...);
  append.slot({{}, 0, Layout::contiguous(result.sizes, 1).stretchable(result.sizes)});
  return result;
}

template <class Reducer, int... Axes, class X, class Dims, class... Extras>
auto reduce(X&& x, Dims, const Where& where, const Extras&... extras) {
  using E = Plain<X>;
  if constexpr (!HasAxes<E, Axes...>) {
    return refuse_axes<E, Axes...>();
  } else if constexpr (!Reducer::template accepts<typename E::value_type>) {
    rule::defined_for_type<Reducer::template accepts<typename E::value_type>>();
    return Invalid{};
  } else {
    return make_reduction<axis_mask<E::rank, Axes...>, std::same_as<Dims, KeepDims>>(
        Reducer{}, use_operand(std::forward<X>(x)).expr(), where, extras...);
  }
}

}  // namespace detail
}  // namespace weft
