// The adjoint of a reducer's elements, for which some reducers need further reductions.
#pragma once

#include "weft/autograd/chain_rule.hpp"

namespace weft::detail {
namespace math {

/// A NaN is the extreme of its row.
struct IsExtreme : Predicate {
  template <class V>
  WEFT_FN WEFT_INLINE auto operator()(const V& extreme, const V& x) const {
    return x == extreme || is_nan(x);
  }
};

}  // namespace math

/// A reduction's space, in which its gradient may need further reductions of the same axes.
template <int Id, int Rank, unsigned Axes>
struct ReducedSpace {
  PerAxis sizes;

  /// Each element's flat index over the reduced axes.
  [[nodiscard]] auto get_indices() const {
    return make_term(Node<Position, int64_t>{}, List<>{},
                     {{{{}, 0, make_dense_layout(collapse_axes(sizes, ~Axes), 1)}}, {}});
  }

  template <Purpose P, class Reducer = math::Sum<math::Wide>, class... Terms>
  [[nodiscard]] auto reduce(const Terms&... operands) const {
    return share_term<get_label(Id, P)>(reduce_term<Reducer, (1U << Rank) - 1, Axes>(sizes, operands...), sizes);
  }
};

/// Each element's share of the gradient of the extreme `y`, which ties divide evenly.
///
/// The kernel that found `y` may round a costly `x` in another way than the one that compares them. So the first
/// extreme is then found by its index too. If `x` has a reduction, whose order differs between kernels, that index
/// alone decides.
template <bool Greatest, class Space, class Y, class X>
auto find_shares(const Space& space, [[maybe_unused]] const Y& y, const X& x) {
  using T = X::Type;
  [[maybe_unused]] const auto is_first = [&] {
    const auto first =
        space.template reduce<Purpose::second_statistic, math::ArgExtreme<Greatest>>(x, space.get_indices());
    return make_map<bool>(math::Equal{}, space.get_indices(), first);
  }();
  [[maybe_unused]] const auto divide_evenly = [&](const auto& is_extreme) {
    const auto weight = convert_term<T>(is_extreme);
    return make_map<T>(math::Divide{}, weight, space.template reduce<Purpose::first_statistic>(weight));
  };
  if constexpr (X::Tree::level > 0)
    return convert_term<T>(is_first);
  else if constexpr (Contains<typename X::Tree, feature::reference>)
    return divide_evenly(
        make_node<Select, bool>({}, is_first, make_constant(true), make_map<bool>(math::IsExtreme{}, y, x)));
  else
    return divide_evenly(make_map<bool>(math::IsExtreme{}, y, x));
}

/// The adjoint of the elements `x` of a reduction with the result `y`.
template <class Reducer, class Space, class Adjoint, class Y, class X>
auto differentiate_reducer(const Reducer& reducer, [[maybe_unused]] const Space& space,
                           [[maybe_unused]] int64_t element_count, const Adjoint& adjoint, const Y& y, const X& x) {
  using T = X::Type;
  if constexpr (OneOf<Reducer, math::Extreme<true>, math::Extreme<false>>) {
    return apply_chain_rule<T, 0>(reducer, adjoint, y, x,
                                  find_shares<std::same_as<Reducer, math::Extreme<true>>>(space, y, x));
  } else if constexpr (std::same_as<Reducer, math::NormSum<T>>) {
    const auto sign = make_constant(T(reducer.order < 0 ? -1 : 1));
    const auto orient = [&](const auto& value) { return make_map<T>(math::Multiply{}, value, sign); };
    return apply_chain_rule<T, 0>(reducer, adjoint, y, x, find_shares<true>(space, orient(y), orient(x)));
  } else if constexpr (std::same_as<Reducer, math::Product>) {
    const auto is_zero = make_map<bool>(math::IsZero{}, x);
    const auto nonzero = make_node<Select, T>({}, is_zero, make_constant(T(1)), x);
    return apply_chain_rule<T, 0>(reducer, adjoint, y, x,
                                  space.template reduce<Purpose::first_statistic, math::Product>(nonzero),
                                  space.template reduce<Purpose::second_statistic>(convert_term<T>(is_zero)));
  } else if constexpr (std::same_as<Reducer, math::Variance>) {
    return apply_chain_rule<T, 0>(reducer, adjoint, y, x, space.template reduce<Purpose::first_statistic>(x),
                                  make_constant(static_cast<T>(element_count)));
  } else {
    return apply_chain_rule<T, 0>(reducer, adjoint, y, x);
  }
}

}  // namespace weft::detail
