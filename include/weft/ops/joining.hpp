// Shape functions that no strides can express. They are read-only, and take no memory.
#pragma once

#include "weft/expr/index_reshape.hpp"
#include "weft/ops/generators.hpp"
#include "weft/ops/views.hpp"

namespace weft {
namespace detail {

/// `e` as it would lie in `shape`, starting at `start` along an axis.
template <int Axis, class E>
auto shifted(const E& e, int64_t start, const Shape<E::rank>& shape) {
  auto remap = Remap<E::rank, E::rank>::identity(shape);
  remap.axes[Axis].start = -start;
  return prepare_to_rearrange(e).template remapped<Forgotten<E, Axis>>(remap);
}

/// `e` at `start` along an axis of `shape`, and `outside` everywhere else.
template <class T, int Axis, class E, class Outside>
auto piecewise(const E& e, int64_t start, const Shape<E::rank>& shape, Outside outside) {
  Expr<typename E::device_type, bool, Unknown<E::rank>, Node<BoundsPredicate, bool>> edge;
  edge.sizes = shape;
  Appender(edge).value(BoundsParameters{e.sizes[Axis]});
  edge.sources[0].layout = {-start, {}};
  edge.sources[0].layout.strides[E::rank - 1 - Axis] = shape[Axis] == 1 ? 0 : 1;
  using C = Computed<T>;
  auto inside = shifted<Axis>(e, start, shape);
  using Tree = Node<Piecewise, C, Node<BoundsPredicate, bool>, Converted<C, typename decltype(inside)::Tree>,
                    Converted<C, typename Outside::Tree>>;
  return combine<T, Tree>(Kind<>{}, std::move(edge), std::move(inside), std::move(outside));
}

template <class T, int Axis, class E, class... Rest>
auto join(int64_t start, const Shape<E::rank>& shape, const E& first, const Rest&... rest) {
  if constexpr (sizeof...(Rest) == 0)
    return shifted<Axis>(first, start, shape);
  else
    return piecewise<T, Axis>(first, start, shape, join<T, Axis>(math::add(start, first.sizes[Axis]), shape, rest...));
}

/// `make_join(operands...)`, with a gradient if an operand has one. They follow one another from `start` along `Axis`.
template <int Axis, int Rank, class MakeJoin, class... Es>
auto join_with_gradient(int64_t start, const Shape<Rank>& shape, const MakeJoin& make_join, const Es&... operands) {
  if constexpr ((Differentiable<Es> || ...))
    return track_join(std::integral_constant<int, Axis>{}, start, shape, make_join, operands...);
  else
    return make_join(operands...);
}

/// The error, if shapes do not join along an axis to give `whole`.
Ref<DeferredError> check_joint(std::initializer_list<Sizes> shapes, std::size_t axis, Sizes whole);

/// The size of `axis` with `before` and `after` more elements. Throws if a count is negative or the sum overflows.
int64_t get_padded_size(Sizes shape, int axis, int64_t before, int64_t after, const Where& where);

template <class E, int Axis>
using Joinable = Expr<typename E::device_type, bool, Forgotten<E, Axis>, Node<Kind<>, bool>>;

template <int Axis, class E, class... Es>
auto concatenate(const E& first, const Es&... rest) {
  if constexpr (!Compatible<Joinable<E, Axis>, Joinable<Es, Axis>...>) {
    return refuse<Joinable<E, Axis>, Joinable<Es, Axis>...>();
  } else {
    auto shape = first.sizes;
    ((shape[Axis] = math::add(shape[Axis], rest.sizes[Axis])), ...);
    const auto make_join = [&](const auto&... parts) {
      return join<CommonElement<E, Es...>, Axis>(0, shape, parts...);
    };
    auto result = join_with_gradient<Axis>(0, shape, make_join, first, rest...);
    if (!first.deferred_error && (!rest.deferred_error && ...))
      result.deferred_error = check_joint({first.sizes, rest.sizes...}, Axis, shape);
    return result;
  }
}

/// The error, if `shapes` are not all equal.
Ref<DeferredError> check_stackable(std::initializer_list<Sizes> shapes);

/// `unsqueeze` for variadic functions, which have no source location: an error in `e` stays deferred.
template <int Axis, class E>
auto insert_axis(const E& e) {
  using Extents = EachAxis<E::rank + 1, Picked<typename E::Extents, Inserting<Axis>>>;
  return e.template remapped<Extents>(Remap<E::rank, E::rank + 1>::picking(e.sizes, Inserting<Axis>::from));
}

template <int Axis, class... Es>
auto stack_expressions(const Es&... operands) {
  auto result = concatenate<Axis>(insert_axis<Axis>(operands)...);
  if ((!operands.deferred_error && ...)) {
    if (auto error = check_stackable({operands.sizes...})) result.deferred_error = std::move(error);
  }
  return result;
}

/// Multiplies the size of `Axis` by `count`: it inserts a broadcast axis at `CopyAxis`, which is `Axis` or `Axis + 1`,
/// and merges the two.
template <int Axis, int CopyAxis, class E>
auto replicate_axis(const E& e, int64_t count, const Where& where) {
  auto shape = e.shape(where);
  auto copies = Remap<E::rank, E::rank + 1>::picking(shape, Inserting<CopyAxis>::from);
  copies.shape[CopyAxis] = count;
  copies.shape = checked(copies.shape, where);
  shape[Axis] *= count;
  return index_reshape<Forgotten<E, Axis>, 2, E::rank - 1 - Axis>(
      e.expr().template remapped<Unknown<E::rank + 1>>(copies), shape);
}

void check_tile_counts(Sizes counts, const Where& where);

/// Tiles the last `AxisCount` axes of `e` by the last `AxisCount` of `counts`.
template <int AxisCount, class E>
auto tile_axes(const E& e, Sizes counts, const Where& where) {
  if constexpr (!Valid<E> || AxisCount == 0) {
    return e.expr();
  } else if constexpr (E::rank < AxisCount) {
    return tile_axes<AxisCount>(insert_axis<0>(e.expr()), counts, where);
  } else {
    constexpr int axis = E::rank - AxisCount;
    check_tile_counts(counts, where);
    return tile_axes<AxisCount - 1>(replicate_axis<axis, axis>(e, counts[counts.size() - AxisCount], where), counts,
                                    where);
  }
}

}  // namespace detail

/// The operands one after another along an axis. Their other sizes must be equal.
template <int Axis, Expression E, Expression... Es>
auto concat(const E& first, const Es&... rest) {
  if constexpr (!detail::Valid<E, Es...> || ((Es::rank != E::rank) || ...)) {
    detail::rule::rank_matches<!detail::Valid<E, Es...>>();
    return detail::Invalid{};
  } else if constexpr (!detail::HasAxes<E, Axis>) {
    return detail::refuse_axes<E, Axis>();
  } else {
    return detail::concatenate<detail::axis_in<E, Axis>>(first.expr(), rest.expr()...);
  }
}

/// The operands, which must have one shape, along a new axis. That is axis `Axis` of the result.
template <int Axis = 0, Expression E, Expression... Es>
auto stack(const E& first, const Es&... rest) {
  if constexpr (!detail::Valid<E, Es...> || ((Es::rank != E::rank) || ...)) {
    detail::rule::rank_matches<!detail::Valid<E, Es...>>();
    return detail::Invalid{};
  } else if constexpr (!detail::axis_in_range<Axis, E::rank + 1>) {
    detail::rule::axes_in_range<detail::axis_in_range<Axis, E::rank + 1>>();
    return detail::Invalid{};
  } else {
    return detail::stack_expressions<detail::axis_of<Axis, E::rank + 1>>(first.expr(), rest.expr()...);
  }
}

/// Shifts the elements along an axis toward higher indices by `shift`, which may be negative, and wraps around.
template <int Axis, Expression E>
auto roll(const E& e, std::int64_t shift, detail::Where where = detail::Where::current()) {
  if constexpr (!detail::HasAxes<E, Axis>) {
    return detail::refuse_axes<E, Axis>();
  } else {
    const std::int64_t size = e.size(Axis, where);
    const std::int64_t boundary = size == 0 ? 0 : (size - shift % size) % size;
    return concat<Axis>(slice<Axis>(e, boundary, {}, 1, where), slice<Axis>(e, 0, boundary, 1, where))
        .template remapped<typename E::Extents>(detail::unchanged(e, where));
  }
}

/// `e` with `before` and `after` more positions on an axis, which hold `value`.
template <int Axis, Expression E, detail::Number Value = int>
auto pad(const E& e, std::int64_t before, std::int64_t after, Value value = 0,
         detail::Where where = detail::Where::current()) {
  if constexpr (!detail::HasAxes<E, Axis>) {
    return detail::refuse_axes<E, Axis>();
  } else if constexpr (!detail::FillValueFor<Value, typename E::value_type>) {
    detail::rule::converts<detail::FillValueFor<Value, typename E::value_type>>();
    return detail::Invalid{};
  } else {
    using T = E::value_type;
    constexpr int axis = detail::axis_in<E, Axis>;
    auto shape = e.shape(where);
    shape[axis] = detail::get_padded_size(shape, axis, before, after, where);
    const auto fill = full<typename E::device_type, T>(Shape<0>{}, value, where);
    const auto make_join = [&](const auto& inside) { return detail::piecewise<T, axis>(inside, before, shape, fill); };
    return detail::join_with_gradient<axis>(before, detail::checked(shape, where), make_join, e.expr());
  }
}

/// Each position along an axis `count` times over, as in NumPy.
template <int Axis, Expression E>
auto repeat(const E& e, std::int64_t count, detail::Where where = detail::Where::current()) {
  if constexpr (!detail::HasAxes<E, Axis>) {
    return detail::refuse_axes<E, Axis>();
  } else {
    constexpr int axis = detail::axis_in<E, Axis>;
    return detail::replicate_axis<axis, axis + 1>(e, count, where);
  }
}

/// Copies of the whole of `e`, `counts[i]` of them along each of the last axes. A lower rank gains leading axes.
template <Expression E, int Rank>
auto tile(const E& e, const Shape<Rank>& counts, detail::Where where = detail::Where::current()) {
  return detail::tile_axes<Rank>(e, counts, where);
}

template <Expression E, int Rank>
auto tile(const E& e, const std::int64_t (&counts)[Rank], detail::Where where = detail::Where::current()) {
  return detail::tile_axes<Rank>(e, counts, where);
}

/// `count` copies along the last axis.
template <Expression E, std::integral Count>
auto tile(const E& e, Count count, detail::Where where = detail::Where::current()) {
  return tile(e, {detail::Located::saturated(count)}, where);
}

}  // namespace weft

#if WEFT_INCLUDE_DEFINITIONS
#include "weft/ops/impl/joining.hpp"
#endif
