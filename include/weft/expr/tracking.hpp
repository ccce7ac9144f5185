// Marks the parts of a tree that have a gradient. Only a `Variable` starts the marks, and autograd/ reads them.
#pragma once

#include "weft/expr/node.hpp"

namespace weft::detail {
namespace math {

/// An operation that only annotates its first operand, whose value it gives.
struct Marker {
  template <class...>
  static constexpr bool lanewise = false;

  template <class V, class... Others>
  WEFT_FN WEFT_INLINE V operator()(const V& x, const Others&...) const {
    return x;
  }
};

/// Operands: a value, and a position whose slot owns a `GradientNode`. The position is the index of each element's
/// gradient, of type `G`, so a view of the value is the same view of the gradient.
template <class G>
struct Track : Marker {};

/// Its operand varies only along `Axes` (bit k is the axis k from the end), so its gradient sums over the others.
template <unsigned Axes>
struct Expand : Marker {};

/// Its operand's gradient is known to cancel.
struct StopGradient : Marker {};

/// A reducer whose result lacks the reduced axes.
template <class Reducer>
struct Squeezed : Reducer {
  using Base = Reducer;
};

}  // namespace math

template <class G>
struct Map<math::Track<G>> : Kind<Role::none, math::Track<G>, feature::tracked | feature::differentiable> {
  using Gradient = G;
};

template <>
struct Map<math::StopGradient> : Kind<Role::none, math::StopGradient> {
  static constexpr unsigned hidden_features = feature::differentiable;
};

template <class K>
inline constexpr bool is_marker = false;
template <class Op>
inline constexpr bool is_marker<Map<Op>> = std::derived_from<Op, math::Marker>;

template <class N>
concept IsTrack = requires { typename N::Kind::Gradient; };

/// An expression whose value depends smoothly on a `Variable`.
template <class E>
concept Differentiable = Contains<typename Plain<E>::Tree, feature::differentiable>;

/// An expression that reads a `Variable`, if only in a comparison.
template <class E>
concept Tracked = Contains<typename Plain<E>::Tree, feature::tracked>;

/// Names an operand to the `set_gradient` of a backward function; see autograd/custom.hpp.
template <int I>
using OperandIndex = std::integral_constant<int, I>;

/// Whether the gradient of `N` depends on the order of its axes, which a view would change.
template <class N>
inline constexpr bool fixes_axes = false;
template <class K, class T, class... Cs>
  requires Contains<Node<K, T, Cs...>, feature::differentiable>
inline constexpr bool fixes_axes<Node<K, T, Cs...>> = K::role != Role::none || (fixes_axes<Cs> || ...);
template <unsigned Axes, class T, class C>
  requires Contains<C, feature::differentiable>
inline constexpr bool fixes_axes<Node<Map<math::Expand<Axes>>, T, C>> = true;

template <class N, unsigned Axes, bool IsBroadcast>
struct Expanded : std::type_identity<N> {};
template <Contains<feature::differentiable> N, unsigned Axes>
struct Expanded<N, Axes, true> : std::type_identity<Node<Map<math::Expand<Axes>>, typename N::Type, N>> {};

/// The node `N`, whose children vary along `Axes`, with a mark on each differentiable one that is broadcast.
template <class N, unsigned... Axes>
struct WithExpansions : std::type_identity<N> {};

template <class K, class T, class... Cs, unsigned... Axes>
  requires(Contains<Node<K, T, Cs...>, feature::differentiable> && sizeof...(Cs) == sizeof...(Axes))
struct WithExpansions<Node<K, T, Cs...>, Axes...> {
  static constexpr unsigned all_axes = (Axes | ...);
  using type = Node<K, T, typename Expanded<Cs, Axes, Axes != all_axes>::type...>;
};

}  // namespace weft::detail
