// Coordinate grids, as broadcasts of coordinate vectors.
#pragma once

#include "weft/expr/map.hpp"

namespace weft {

/// The order of the axes of `meshgrid`'s results.
enum class Indexing : char {
  xy,  ///< Cartesian: the first two axes are swapped, so the first operand varies along axis 1
  ij,  ///< matrix: operand i varies along axis i
};

namespace detail {

template <int Index, class E>
struct CoordinateGrid {
  E expression;
};

/// Expressions for a structured binding. `<tuple>` would add 5% to the time to compile weft.hpp.
template <class... Members>
struct CoordinateGrids : Members... {
  /// A reference, because nvcc 13 crashes on a structured binding to a temporary that has a destructor.
  template <std::size_t Index>
  [[nodiscard]] const auto& get() const {
    return static_cast<const Nth<Index, List<Members...>>&>(*this).expression;
  }
};

template <int... Indices, class... Es>
auto make_grids(std::integer_sequence<int, Indices...>, const Es&... expressions) {
  return CoordinateGrids<CoordinateGrid<Indices, Es>...>{{expressions}...};
}

template <Indexing Order, int... Indices, class... Es>
auto broadcast_to_grids(std::integer_sequence<int, Indices...> indices, const Es&... vectors) {
  constexpr int rank = sizeof...(Es);
  const auto get_axis = [](int index) { return Order == Indexing::xy && rank > 1 && index < 2 ? 1 - index : index; };
  Shape<rank> shape;
  ((shape[get_axis(Indices)] = vectors.sizes[0]), ...);
  // Every result has the shape of every operand, so it takes on an error in any of them.
  Ref<DeferredError> error;
  ((error = error ? error : vectors.deferred_error), ...);
  if (!error && !well_formed(shape, 0))
    error = DeferredError::of<ShapeError>(text("meshgrid: shape ", shape, " has too many elements"));
  const auto broadcast = [&](const auto& vector, int index) {
    Remap<1, rank> remap{shape, {}};
    remap.axes[0].follows = get_axis(index);
    auto grid = vector.template remapped<Unknown<rank>>(remap);
    grid.deferred_error = error;
    return grid;
  };
  return make_grids(indices, broadcast(vectors, Indices)...);
}

}  // namespace detail

/// Each vector, broadcast along the axes of the others: `auto [xs, ys] = meshgrid(x, y)`.
template <Indexing Order = Indexing::xy, Expression... Es>
  requires(sizeof...(Es) > 0)
auto meshgrid(const Es&... vectors) {
  constexpr auto indices = std::make_integer_sequence<int, sizeof...(Es)>{};
  if constexpr (((Es::rank != 1) || ...)) {
    detail::rule::rank_matches<!detail::Valid<Es...>>();
    return detail::make_grids(indices, (static_cast<void>(vectors), detail::Invalid{})...);
  } else {
    return detail::broadcast_to_grids<Order>(indices, vectors.expr()...);
  }
}

}  // namespace weft

// NOLINTBEGIN(bugprone-std-namespace-modification): the standard allows these specialisations
template <class... Members>
struct std::tuple_size<weft::detail::CoordinateGrids<Members...>>
    : std::integral_constant<std::size_t, sizeof...(Members)> {};

template <std::size_t Index, class... Members>
struct std::tuple_element<Index, weft::detail::CoordinateGrids<Members...>> {
  using type = const decltype(weft::detail::Nth<Index, weft::detail::List<Members...>>::expression);
};
// NOLINTEND(bugprone-std-namespace-modification)
