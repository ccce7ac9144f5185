// Records in an expression's type which operands are broadcast against each other, as in `unsqueeze<1>(x) - z`, so that
// a tiled kernel is compiled only for reductions over such pairs.
#pragma once

#include "weft/core/extents.hpp"
#include "weft/expr/node.hpp"

namespace weft::detail {

/// Bit k is set unless the type shows that the axis k from the end has size 1.
template <class... Es>
consteval unsigned find_varying_axes(List<Es...>) {
  unsigned axes = 0;
  ((axes = axes << 1 | unsigned{fixed_size<Es> != 1}), ...);
  return axes;
}

/// The pairwise features of operands that vary along `operand_axes`: none, unless two each have an axis of their own.
consteval unsigned find_pair(std::initializer_list<unsigned> operand_axes) {
  for (const unsigned a : operand_axes) {
    for (const unsigned b : operand_axes) {
      if ((b & ~a) != 0 && (a & ~b) > (b & ~a)) return feature::encode_pair(a & ~b, b & ~a);
    }
  }
  return 0;
}

template <class N, unsigned Axes, unsigned Features, bool IsMarked>
struct Hinted : std::type_identity<N> {};
template <class N, unsigned Axes, unsigned Features>
struct Hinted<N, Axes, Features, true> : std::type_identity<Node<BroadcastHint<Axes, Features>, typename N::Type, N>> {
};

template <class K>
inline constexpr bool is_element_wise = std::same_as<K, Select>;
template <class Op>
inline constexpr bool is_element_wise<Map<Op>> = true;

/// The node `N`, whose children vary along `Axes`. In a pairwise expression, those that are broadcast get a hint.
template <class N, unsigned... Axes>
struct WithHints : std::type_identity<N> {};

template <class K, class T, class... Cs, unsigned... Axes>
  requires(is_element_wise<K> && (find_pair({Axes...}) != 0 || (Contains<Cs, feature::pairwise> || ...)))
struct WithHints<Node<K, T, Cs...>, Axes...> {
  static constexpr unsigned all_axes = (Axes | ...), pair = find_pair({Axes...});
  using type = Node<K, T, typename Hinted<Cs, Axes, pair, (Axes != all_axes && Cs::slots > 0)>::type...>;
};

/// The operand `N` of a reduction. If it is pairwise, a hint gives the axes of the reduction's space.
template <class N, unsigned Axes>
using WithRootHint = Hinted<N, Axes, 0, Contains<N, feature::pairwise>>;

/// Whether reducing `reduced_axes` of an operand with these features leaves one result for each pair.
constexpr bool keeps_pairs(unsigned features, unsigned reduced_axes) {
  return (features & feature::pair_result) == 0 && (feature::get_slow_axes(features) & ~reduced_axes) != 0 &&
         (feature::get_fast_axes(features) & ~reduced_axes) != 0;
}

}  // namespace weft::detail
