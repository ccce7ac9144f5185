// Removes the marks of expr/tracking.hpp from an expression.
#pragma once

#include "weft/expr/rewrite.hpp"
#include "weft/expr/share.hpp"

namespace weft {
namespace detail {

template <class K>
inline constexpr bool is_squeezed = false;
template <class R, int Rank, unsigned Axes, bool OverPairs>
inline constexpr bool is_squeezed<Reduce<math::Squeezed<R>, Rank, Axes, OverPairs>> = true;

struct Detaching {
  static constexpr unsigned features = feature::tracked | feature::differentiable;
  template <class K>
  static constexpr bool replaces = is_marker<K> || is_squeezed<K>;
};

template <class Definitions, std::derived_from<math::Marker> Op, class T, class Value, class... Others>
struct Rewriting<Detaching, Definitions, Node<Map<Op>, T, Value, Others...>> {
  using type = Rewriting<Detaching, Definitions, Value>::type;

  static void append(TableReader& in, Appender& out, RewriteCache& cache) {
    Rewriting<Detaching, Definitions, Value>::append(in, out, cache);
    in.skip((0 + ... + Others::slots), 0);
  }
};

template <class Definitions, class R, int Rank, unsigned Axes, bool OverPairs, class T, class... Cs>
struct Rewriting<Detaching, Definitions, Node<Reduce<math::Squeezed<R>, Rank, Axes, OverPairs>, T, Cs...>>
    : RewritingChildren<Detaching, Definitions, Reduce<R, Rank, Axes, OverPairs>, T, Cs...> {};

/// `e` with no gradient, as `detach` gives it. Unlike `detach`, it keeps the shared nodes that `e` has in common with
/// the rest of its formula.
template <class E>
auto stop_gradient(E&& e) {
  if constexpr (Differentiable<E>) {
    using Tree = Node<Map<math::StopGradient>, typename Plain<E>::Tree::Type, typename Plain<E>::Tree>;
    return rewrite_tables<Tree>(e, [](TableReader& in, Appender& out) { in.copy(Tree::slots, Tree::words, out); });
  } else {
    return std::forward<E>(e);
  }
}

}  // namespace detail

/// The values of `e`, with no gradient.
template <Expression E>
auto detach(const E& e) {
  if constexpr (detail::Tracked<E>)
    return detail::rewrite<detail::Detaching>(e.expr());
  else
    return e.expr();
}

}  // namespace weft
