// Prepares the operand of a gather, a join or an index reshape, each of which changes how its every slot is read.
#pragma once

#include "weft/expr/detach.hpp"
#include "weft/expr/split_faults.hpp"

namespace weft::detail {
namespace math {

/// A reducer for rows of one element, which it returns unchanged. Its empty state is -0, the identity of addition.
struct Identity {
  static constexpr bool selects = true;
  template <class...>
  static constexpr bool lanewise = false;

  template <class V>
  WEFT_FN WEFT_INLINE static V start() {
    if constexpr (Inexact<Lane<V>>)
      return -V(Lane<V>(0));
    else
      return V(0);
  }

  template <class V>
  WEFT_FN WEFT_INLINE static V merge(const V& a, const V& b) {
    if constexpr (Inexact<Lane<V>>)
      return a + b;
    else
      return V(a | b);
  }

  template <class V>
  WEFT_FN WEFT_INLINE static V step(const V&, const V& x) {
    return x;
  }

  template <class V>
  WEFT_FN WEFT_INLINE static V finish(const V& state) {
    return state;
  }
};

}  // namespace math

/// `e` as a reduction of no axes, which the planner stores and its reader treats as a leaf.
template <class E>
auto make_stored(const E& e) {
  using T = E::Tree::Type;
  using Tree = Node<Reduce<math::Identity, E::rank, 0>, T, Node<Operands, T, typename E::Tree>, Node<ReducedValue, T>>;
  return rewrite_tables<Tree>(e, [&](TableReader& in, Appender& out) {
    out.space(e.sizes);
    in.copy(E::Tree::slots, E::Tree::words, out);
    out.slot({{}, 0, Layout::contiguous(e.sizes, 1).stretchable(e.sizes)});
  });
}

/// `e` with no reference to an element-wise node outside its reductions. A small `e` has those nodes inlined. A large
/// one is stored, as a chain of such operands would otherwise grow exponentially. `IsSparse` says that the reader may
/// need few of its elements. The result has no gradient.
template <bool IsSparse = false, class E>
decltype(auto) prepare_to_rearrange(const E& e) {
  constexpr bool is_chain = !IsSparse && Contains<typename E::Tree, feature::shared_map>;
  constexpr bool is_small = IsSmallWhenInlined < OuterMaps, E, is_chain ? max_inlined_slots : max_lazy_slots > ;
  if constexpr (Tracked<E>)
    return Plain<decltype(prepare_to_rearrange<IsSparse>(detach(e)))>(prepare_to_rearrange<IsSparse>(detach(e)));
  else if constexpr (!is_small && E::Tree::faults)
    return share<ShareMode::viewed>(split_faults(make_stored(e)));
  else if constexpr (!is_small)
    return share(make_stored(e));
  else if constexpr (NearestOf<Role::shared, typename E::Tree>::size > 0)
    return inline_nodes<OuterMaps>(e);
  else
    return e;
}

}  // namespace weft::detail
