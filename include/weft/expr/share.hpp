// Turns a named expression into a shared node, so that it is compiled and computed once however often it is used.
#pragma once

#include "weft/expr/expr.hpp"

namespace weft::detail {

template <class Op>
concept CheapOp = Op::is_cheap;

/// The operations that a named expression may have and still be copied to each use. More would cost more than sharing.
inline constexpr int max_inlined_ops = 3;

/// The operations that a copy of `N` would repeat, given that its reductions are shared. Any costly one exceeds the
/// limit.
template <class N, class K = N::Kind, class Children = N::Children>
inline constexpr int op_count = max_inlined_ops + 1;
template <class N, class K>
inline constexpr int op_count<N, K, List<>> = Is<N, Role::generated> ? max_inlined_ops + 1 : 0;
template <class N, class R, int Rank, unsigned Axes, bool OverPairs, class... Cs>
inline constexpr int op_count<N, Reduce<R, Rank, Axes, OverPairs>, List<Cs...>> = 0;
template <class N, CheapOp Op, class C, class... Cs>
inline constexpr int op_count<N, Map<Op>, List<C, Cs...>> = ((1 + op_count<C>)+... + op_count<Cs>);
template <class N, class C, class... Cs>
inline constexpr int op_count<N, Select, List<C, Cs...>> = ((1 + op_count<C>)+... + op_count<Cs>);
template <class N, std::derived_from<math::Marker> Op, class C, class... Cs>
inline constexpr int op_count<N, Map<Op>, List<C, Cs...>> = op_count<C>;
template <class N, unsigned Axes, unsigned Features, class C>
inline constexpr int op_count<N, BroadcastHint<Axes, Features>, List<C>> = op_count<C>;

template <Role R, class N>
using NearestOf = NodesWith<R, typename Search<Place<N>>::Nearest>;

/// Whether the flattened tree `N` is copied to each use. One that builds on a shared map is not, or a chain of short
/// expressions would repeat itself.
template <class N>
concept IsInlined = op_count<N> <= (NearestOf<Role::shared, N>::size > 0 ? 0 : max_inlined_ops);

template <class N>
concept ReadsOnlyResults =
    N::level > 0 && Search<N>::Nearest::size == NearestOf<Role::result, N>::size + NearestOf<Role::reduction, N>::size;

/// `N`, spelled out again node by node; see `AppendDefinition`.
template <class State, class N>
struct Respell;
template <class State, class K, class T, class... Cs>
struct Respell<State, Placed<K, T, 0, 0, Cs...>> : RewriteChildren<Respell, State, Placed<K, T, 0, 0>, List<Cs...>> {};
template <class State, class R, int Rank, unsigned Axes, bool OverPairs, class T, class... Cs>
struct Respell<State, Placed<Reduce<R, Rank, Axes, OverPairs>, T, 0, 0, Cs...>>
    : RewriteChildren<Respell, State, Placed<Reduce<R, Rank, Axes, OverPairs>, T, 0, 0>, List<Cs...>> {};

/// Replaces each outermost reduction of the flattened tree `N` by a reference to a new, sealed definition.
template <class Into, class N>
struct HoistReductions;

template <class Into, class K, class T, class... Cs>
struct HoistReductions<Into, Placed<K, T, 0, 0, Cs...>>
    : RewriteChildren<HoistReductions, Into, Placed<K, T, 0, 0>, List<Cs...>> {};

template <class Into, class K, class T, class... Cs>
  requires(K::role == Role::reduction)
struct HoistReductions<Into, Placed<K, T, 0, 0, Cs...>> {
  using Merged = AppendDefinition<Into, typename Respell<void, Placed<K, T, 0, 0, Cs...>>::Tree, sealed>::type;
  using Tree = ReferenceTo<Placed<K, T, 0, 0, Cs...>, Into::count>::type;
};

/// Gives each sealed definition of `Pending` a new ordinal, and appends it to `Done`.
template <class Done, class Pending>
struct Unseal : std::type_identity<Done> {};

template <class Done, class N, int Ordinal, class... Rest>
struct Unseal<Done, List<Definition<N, Ordinal>, Rest...>> {
  static constexpr int ordinal =
      Ordinal != sealed ? Ordinal
                        : largest<Done::template next_ordinal<N>, Let<false, Rest...>::template next_ordinal<N>>;
  using type = Unseal<typename AppendDefinition<Done, N, ordinal>::type, List<Rest...>>::type;
};

enum class ShareMode : char {
  named,
  sealed,  ///< no other expression can contain the new nodes
  viewed,  ///< the expression is about to be viewed, which makes a new instance, so a copy is faster while it is small
};

/// The most slots that a named expression may have and still be copied to each view of it.
inline constexpr int max_viewed_slots = 16;

/// The tree `Body` over the definitions `L`, with `Body` as one more unless it `IsInlined`.
template <class L, class Body, bool IsInlined, bool IsSealed>
struct Publish : Publish<typename AppendDefinition<L, Body, sealed>::type, typename ReferenceTo<Body, L::count>::type,
                         true, IsSealed> {};
template <class L, class Body>
struct Publish<L, Body, true, true> : Close<L, Body> {};
template <bool Ambiguous, class... Ds, class Body>
struct Publish<Let<Ambiguous, Ds...>, Body, true, false>
    : Close<typename Unseal<Let<Ambiguous>, List<Ds...>>::type, Body> {};

/// What sharing does to the tree `N`.
template <class N, ShareMode Mode>
struct Sharing {
  using Hoisted = HoistReductions<typename Flattened<N>::Merged, typename Flattened<N>::Tree>;
  using Body = Hoisted::Tree;
  using Below = Hoisted::Merged;
  static constexpr bool is_inlined = IsInlined<Body> || (Mode == ShareMode::viewed && Body::slots <= max_viewed_slots);
  using Tree = Publish<Below, Body, is_inlined, Mode == ShareMode::sealed>::type;
};

template <class... Rs>
consteval std::array<TableRange, sizeof...(Rs)> find_table_ranges(List<Rs...>) {
  return {TableRange{first_slot<Rs>, Rs::slots, Rs::word, Rs::words}...};
}

/// `e` with its reductions as shared nodes, and the rest as another unless it is cheap.
template <ShareMode Mode = ShareMode::named, class Device, class T, class Extents, class N>
auto share(const Expr<Device, T, Extents, N>& e) {
  using Shared = Sharing<N, Mode>;
  static constexpr auto reductions = find_table_ranges(NearestOf<Role::reduction, N>{});
  auto result = blank<Device, T, Extents, typename Shared::Tree>();
  result.sizes = e.sizes;
  result.deferred_error = e.deferred_error;
  if constexpr (Shared::is_inlined) {
    extract_reductions(e.sources.data(), e.words, reductions, result.sources, result.words.data());
  } else {
    std::array<Source, Shared::Body::slots> sources;
    std::array<Word, Shared::Body::words> words;
    extract_reductions(e.sources.data(), e.words, reductions, sources, words.data());
    result.sources[0] = {
        {}, 0, {}, SharedNode::make(sources, make_definition_layout(e.sizes), words, Role::definition)};
  }
  return result;
}

template <class X>
inline constexpr bool is_shareable = false;
template <class Device, class T, class Extents, class N>
inline constexpr bool is_shareable<Expr<Device, T, Extents, N>> =
    N::slots > 0 && (N::level > 0 || Contains<N, feature::let> || op_count<N> > max_inlined_ops);

/// Whether an argument of the forwarded type `X` is a named expression that should not be copied to each use.
template <class X>
concept NeedsSharing = std::is_lvalue_reference_v<X> && is_shareable<Plain<X>>;

/// An argument as its function should use it: shared if it has a name, and otherwise unchanged.
template <ShareMode Mode = ShareMode::named, class X>
decltype(auto) use_operand(X&& x) {
  if constexpr (NeedsSharing<X>)
    return share<Mode>(x);
  else
    return std::forward<X>(x);
}

/// The view `remap` of a tensor, a view or an expression.
template <class Extents, class E, int From>
auto apply_view(E&& e, const Remap<From, Extents::size>& remap) {
  return use_operand<ShareMode::viewed>(std::forward<E>(e)).template remapped<Extents>(remap);
}

/// An argument that its function uses once, whether it has a name or not.
template <class X>
decltype(auto) use_once(const X& x) {
  if constexpr (is_shareable<X>)
    return X(x);
  else
    return x;
}

/// `L`, whose first definitions get the ordinals of `Kept`, and whose others are sealed.
template <class Kept, class L, class = std::make_index_sequence<L::count>>
struct Seal;

template <bool KeptAmbiguous, class... Kept, bool Ambiguous, class... Ns, int... Ordinals, std::size_t... Index>
struct Seal<Let<KeptAmbiguous, Kept...>, Let<Ambiguous, Definition<Ns, Ordinals>...>, std::index_sequence<Index...>> {
  static constexpr int ordinals[sizeof...(Kept) + 1] = {Kept::ordinal..., sealed};
  using type = Let<KeptAmbiguous, Definition<Ns, ordinals[Index < sizeof...(Kept) ? Index : sizeof...(Kept)]>...>;
};

/// Returns `formula(x)` for a library function, in which local expressions of equal type have equal values. Their
/// sharing is then known at compile time, and they are not confused with those of another call.
template <class X, class Formula>
auto call_sealed(X&& x, const Formula& formula) {
  const auto& argument = [&]() -> decltype(auto) {
    if constexpr (is_shareable<Plain<X>>)
      return share(x);
    else
      return std::as_const(x);
  }();
  auto value = formula(argument);
  using E = decltype(value);
  using Before = Flattened<typename Plain<decltype(argument)>::Tree>::Merged;
  using After = Flatten<Before, typename E::Tree>;
  if constexpr (After::Merged::count == 0) {
    return value;
  } else {
    using Kept =
        std::conditional_t<std::is_reference_v<X>, Before, typename Flattened<typename Plain<X>::Tree>::Merged>;
    using Tree = Close<typename Seal<Kept, typename After::Merged>::type, typename After::Tree>::type;
    auto result = blank<typename E::device_type, typename E::value_type, typename E::Extents, Tree>();
    result.sizes = value.sizes;
    Appender(result).tables(std::move(value));
    return result;
  }
}

}  // namespace weft::detail
